format: jb-book
root: book/intro
parts:
- caption: The replication
  chapters:
  - file: book/runs/pythia-70m-deduped/behavior/stimuli-paper_outside_data-True/index
    title: Does the model walk down the garden path?
    sections:
    - file: book/runs/pythia-70m-deduped/behavior/default/index
      title: new sentences
    - file: book/runs/gpt2/behavior/default/index
      title: gpt2
    - file: book/runs/gpt2/behavior/stimuli-paper_outside_data-True/index
      title: gpt2, the paper's items
    - file: book/runs/pythia-160m-deduped/behavior/default/index
      title: pythia-160m-deduped
    - file: book/runs/SmolLM2-135M-Instruct/behavior/default/index
      title: SmolLM2-135M-Instruct
  - file: book/runs/pythia-70m-deduped/dictionaries/treebank-ewt_repeats-5_outside_data-True/index
    title: Can the dictionaries be trusted?
  - file: book/runs/pythia-70m-deduped/circuits/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Which features produce the preference?
  - file: book/runs/pythia-70m-deduped/causal/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Can we reverse the model's reading?
    sections:
    - file: book/runs/pythia-70m-deduped/causal/repeats-5/index
      title: new sentences
    - file: book/runs/gpt2/causal/sites-resid-x6_repeats-3/index
      title: gpt2
    - file: book/runs/pythia-160m-deduped/causal/sites-resid-x6_repeats-3/index
      title: pythia-160m-deduped
    - file: book/runs/SmolLM2-135M-Instruct/causal/sites-resid-x6_repeats-3/index
      title: SmolLM2-135M-Instruct
  - file: book/runs/pythia-70m-deduped/generalization/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Does the reversal hold on new sentences?
  - file: book/runs/pythia-70m-deduped/readings/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Are both readings active at once?
  - file: book/runs/pythia-70m-deduped/probes/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Does a parser find both readings in the model?
  - file: book/runs/pythia-70m-deduped/comprehension/questions-paper_outside_data-True/index
    title: Does the model end on the right reading?
    sections:
    - file: book/runs/SmolLM2-1.7B-Instruct/comprehension/questions-paper_prompt-best/index
      title: SmolLM2-1.7B-Instruct
  - file: book/runs/pythia-70m-deduped/reuse/stimuli-paper_treebank-ewt_questions-paper_repeats-5_outside_data-True/index
    title: Do answers reuse the parse?
    sections:
    - file: book/runs/SmolLM2-1.7B-Instruct/reuse/stimuli-paper_corpus-ewt_sites-resid_11_questions-paper_prompt-best_sentences-12/index
      title: SmolLM2-1.7B-Instruct, the paper's items
  - file: book/departures
- caption: Beyond the paper
  chapters:
  - file: book/runs/pythia-70m-deduped/patching/default/index
    title: Where does the model carry the contrast?
  - file: book/runs/pythia-70m-deduped/explore/default/index
    title: Explore the features
  - file: book/runs/pythia-70m-deduped/recovery/repeats-5/index
    title: What happens after the garden path?
    sections:
    - file: book/runs/gpt2/recovery/sites-resid-x6_repeats-3/index
      title: gpt2
  - file: book/runs/pythia-70m-deduped/robustness/stimuli-paper_treebank-ewt_grid-full_repeats-5_outside_data-True/index
    title: Is the mechanism real, or an artefact of one dictionary?
  - file: book/runs/pythia-70m-deduped/people/repeats-5_outside_data-True/index
    title: Does the model stumble where people do?
    sections:
    - file: book/runs/gpt2/people/sites-resid-x6_repeats-3_outside_data-True/index
      title: gpt2
  - file: book/runs/all-models/across_models/default/index
    title: Is it the same in other models?
  - file: book/runs/all-models/patching_models/default/index
    title: Where do models carry the reading?
- caption: Related mechanisms
  chapters:
  - file: book/runs/pythia-410m-deduped/shared_syntax/outside_data-True/index
    title: Do different constructions share attention heads?
    sections:
    - file: book/runs/pythia-70m-deduped/shared_syntax/outside_data-True/index
      title: pythia-70m-deduped
  - file: book/runs/SmolLM2-1.7B-Instruct/continuity/distort-counting/index
    title: Can a token last half as long?
    sections:
    - file: book/runs/gpt2/continuity/distort-passed/index
      title: gpt2
    - file: book/runs/SmolLM2-360M-Instruct/continuity/distort-passed/index
      title: SmolLM2-360M-Instruct
    - file: book/runs/pythia-160m-deduped/continuity/distort-passed/index
      title: pythia-160m-deduped
    - file: book/runs/SmolLM2-135M-Instruct/continuity/distort-passed/index
      title: SmolLM2-135M-Instruct
  - file: book/runs/small-networks/automata/default/index
    title: Can a network's grammar be recovered whole?
- caption: Guide
  chapters:
  - file: book/guide/running
  - file: book/guide/examples
  - file: book/guide/stimuli
  - file: book/guide/causal-tests
  - file: book/guide/explorer
  - file: book/guide/parameters
  - file: book/guide/models
  - file: book/guide/results
  - file: book/guide/reference
  - file: book/guide/performance
  - file: book/guide/limits
  - file: book/guide/architecture
- caption: Reference
  chapters:
  - file: book/verdicts
  - file: book/glossary
  - file: book/bibliography
