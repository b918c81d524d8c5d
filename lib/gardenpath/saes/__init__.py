"""Sparse dictionaries: the type, its training, published formats and the store."""
