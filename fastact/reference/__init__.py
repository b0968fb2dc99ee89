"""fastact's interface in plain NumPy: the readable definition of every function.

The arguments are checked as fastact checks them. Then everything is computed in float64, and
rounded to the result's dtype. No kernel takes part, and nothing is fast.
"""

from .._api import package as _package
from ._runner import run as _run

_SHARED = _package.build(__name__, _run)
globals().update(_SHARED)

__all__ = list(_SHARED)
