"""Parameters, the cache, result files and progress."""
