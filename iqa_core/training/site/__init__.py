"""Training on a site's own graders: both papers' recipes, and two of ours."""

import os

# Read by torch as it loads. Without huge pages, a third of a CPU's step goes to page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
