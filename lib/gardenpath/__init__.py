"""How language models read garden-path sentences."""

import os

# On Linux, huge pages spare torch the page faults of its large, short-lived tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
