"""Loading, tokenising, tracing and scoring causal language models."""
