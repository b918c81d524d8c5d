format: jb-book
root: book/intro
parts:
- caption: Background
  chapters:
  - file: book/departures
- caption: Guide
  chapters:
  - file: book/guide/running
  - file: book/guide/parameters
  - file: book/guide/stimuli
  - file: book/guide/new-ambiguity
  - file: book/guide/models
  - file: book/guide/explorer
  - file: book/guide/results
  - file: book/guide/performance
  - file: book/guide/library
