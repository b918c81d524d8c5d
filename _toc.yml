format: jb-book
root: book/intro
parts:
- caption: The replication
  chapters:
  - file: book/runs/pythia-70m-deduped/behavior/stimuli-paper_outside_data-True/index
    title: Behavior
  - file: book/runs/pythia-70m-deduped/dictionaries/treebank-ewt_outside_data-True/index
    title: Dictionaries
  - file: book/runs/pythia-70m-deduped/circuits/stimuli-paper_treebank-ewt_outside_data-True/index
    title: Circuits
  - file: book/runs/pythia-70m-deduped/causal/stimuli-paper_treebank-ewt_outside_data-True/index
    title: Causal
  - file: book/runs/pythia-70m-deduped/generalization/stimuli-paper_treebank-ewt_outside_data-True/index
    title: Generalization
  - file: book/runs/pythia-70m-deduped/readings/stimuli-paper_treebank-ewt_outside_data-True/index
    title: Readings
  - file: book/runs/pythia-70m-deduped/probes/stimuli-paper_treebank-ewt_outside_data-True/index
    title: Probes
  - file: book/runs/pythia-70m-deduped/comprehension/questions-paper_outside_data-True/index
    title: Comprehension
  - file: book/runs/pythia-70m-deduped/reuse/stimuli-paper_treebank-ewt_questions-paper_outside_data-True/index
    title: Reuse
- caption: With no outside data
  chapters:
  - file: book/runs/pythia-70m-deduped/behavior/default/index
    title: Behavior
  - file: book/runs/pythia-70m-deduped/explore/default/index
    title: Explore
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
