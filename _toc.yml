format: jb-book
root: book/intro
parts:
- caption: The replication
  chapters:
  - file: book/runs/pythia-70m-deduped/behavior/stimuli-paper_outside_data-True/index
    title: "Does the model walk down the garden path? (\xA74.1)"
  - file: book/runs/pythia-70m-deduped/dictionaries/treebank-ewt_repeats-5_outside_data-True/index
    title: Can the dictionaries be trusted?
  - file: book/runs/pythia-70m-deduped/circuits/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: "Which features produce the preference? (\xA74.2)"
  - file: book/runs/pythia-70m-deduped/causal/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: "Can we reverse the model's reading? (\xA74.3)"
  - file: book/runs/pythia-70m-deduped/generalization/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: Does the reversal hold on new sentences? (Appendix D)
  - file: book/runs/pythia-70m-deduped/readings/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: "Does the model keep both readings? (\xA75.1)"
  - file: book/runs/pythia-70m-deduped/probes/stimuli-paper_treebank-ewt_repeats-5_outside_data-True/index
    title: "Does a parser find both readings in the model? (\xA75.2)"
  - file: book/runs/pythia-70m-deduped/comprehension/questions-paper_outside_data-True/index
    title: "Does the model end on the right reading? (\xA76.1)"
  - file: book/runs/pythia-70m-deduped/reuse/stimuli-paper_treebank-ewt_questions-paper_repeats-5_outside_data-True/index
    title: "Do answers reuse the parse? (\xA76.2)"
  - file: book/departures
- caption: Beyond the paper
  chapters:
  - file: book/runs/pythia-70m-deduped/patching/default/index
    title: Where does the model carry the contrast?
  - file: book/runs/pythia-70m-deduped/explore/default/index
    title: Explore the features
  - file: book/runs/pythia-70m-deduped/recovery/default/index
    title: What happens after the garden path?
  - file: book/runs/pythia-70m-deduped/robustness/stimuli-paper_treebank-ewt_grid-full_repeats-5_outside_data-True/index
    title: Which results depend on our dictionaries?
  - file: book/runs/pythia-70m-deduped/people/repeats-5_outside_data-True/index
    title: Does the model stumble where people do?
  - file: book/runs/all-models/across_models/default/index
    title: Is it the same in other models?
- caption: Related mechanisms
  chapters:
  - file: book/runs/pythia-70m-deduped/shared_syntax/outside_data-True/index
    title: Do different constructions share attention heads?
  - file: book/runs/SmolLM2-1.7B-Instruct/continuity/distort-counting/index
    title: Can a token last half as long?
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
- caption: 'Appendix: other models and items'
  chapters:
  - file: book/runs/gpt2/behavior/default/index
    title: 'Behavior: gpt2, our items'
  - file: book/runs/gpt2/behavior/stimuli-paper_outside_data-True/index
    title: 'Behavior: gpt2, the paper''s items'
  - file: book/runs/pythia-160m-deduped/behavior/default/index
    title: 'Behavior: pythia-160m-deduped, our items'
  - file: book/runs/pythia-70m-deduped/behavior/default/index
    title: 'Behavior: pythia-70m-deduped, our items'
  - file: book/runs/SmolLM2-135M-Instruct/behavior/default/index
    title: 'Behavior: SmolLM2-135M-Instruct, our items'
  - file: book/runs/gpt2/causal/sites-resid-x6_repeats-3/index
    title: 'Causal: gpt2, our items'
  - file: book/runs/pythia-160m-deduped/causal/sites-resid-x6_repeats-3/index
    title: 'Causal: pythia-160m-deduped, our items'
  - file: book/runs/pythia-70m-deduped/causal/repeats-5/index
    title: 'Causal: pythia-70m-deduped, our items'
  - file: book/runs/SmolLM2-135M-Instruct/causal/sites-resid-x6_repeats-3/index
    title: 'Causal: SmolLM2-135M-Instruct, our items'
  - file: book/runs/SmolLM2-1.7B-Instruct/comprehension/questions-paper_prompt-best/index
    title: 'Comprehension: SmolLM2-1.7B-Instruct, the paper''s items'
  - file: book/runs/SmolLM2-1.7B-Instruct/reuse/stimuli-paper_corpus-ewt_sites-resid_11_questions-paper_prompt-best_sentences-12/index
    title: 'Reuse: SmolLM2-1.7B-Instruct, the paper''s items'
  - file: book/runs/gpt2/recovery/default/index
    title: 'Recovery: gpt2, our items'
  - file: book/runs/gpt2/people/dictionaries-none_outside_data-True/index
    title: 'People: gpt2, our items'
  - file: book/runs/pythia-410m-deduped/shared_syntax/outside_data-True/index
    title: 'Shared syntax: pythia-410m-deduped'
  - file: book/runs/gpt2/continuity/distort-passed/index
    title: 'Continuity: gpt2'
  - file: book/runs/pythia-160m-deduped/continuity/distort-passed/index
    title: 'Continuity: pythia-160m-deduped'
  - file: book/runs/SmolLM2-135M-Instruct/continuity/distort-passed/index
    title: 'Continuity: SmolLM2-135M-Instruct'
  - file: book/runs/SmolLM2-360M-Instruct/continuity/distort-passed/index
    title: 'Continuity: SmolLM2-360M-Instruct'
