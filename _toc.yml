format: jb-book
root: book/intro
parts:
- caption: Other models and runs
  chapters:
  - file: book/runs/pythia-70m-deduped/behavior/stimuli-paper/index
    title: 'pythia-70m-deduped: behavior (stimuli-paper)'
  - file: book/runs/pythia-70m-deduped/causal/stimuli-paper/index
    title: 'pythia-70m-deduped: causal (stimuli-paper)'
