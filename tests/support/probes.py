"""Ways to see more of a call than its result: what it allocates, and what survives a pickle."""

import pickle
import tracemalloc
from contextlib import contextmanager


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@contextmanager
def allocating_under(limit, note=""):
    """Python and NumPy must never hold so many bytes more than they did before the block."""
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit, f"{note} allocated {peak:,} bytes, and must stay under {limit:,.0f}"
