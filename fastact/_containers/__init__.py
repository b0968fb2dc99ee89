"""Calls on arrays that carry more than numbers, which come back as what they were.

The module for the outermost kind of container in a call unwraps it, runs the call on what was
inside, and wraps the results. It knows a function only by its declared signature.
"""

from ._dispatch import run
from ._lone import way_for
from ._reading import present_values

__all__ = ["present_values", "run", "way_for"]
