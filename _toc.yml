format: jb-book
root: book/intro
parts:
- caption: The replication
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
  - file: book/guide/library
  - file: book/guide/reference
  - file: book/guide/performance
  - file: book/guide/limits
  - file: book/guide/architecture
- caption: Reference
  chapters:
  - file: book/glossary
  - file: book/bibliography
