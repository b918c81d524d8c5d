"""Stimuli, contrasts, treebanks and pinned downloads."""
