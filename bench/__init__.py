"""Compare fastact's speed with NumPy/SciPy, torch, JAX and other peers: `python -m bench`.

A row is a `Case`, a built-in function that each library spells for itself; a `Problem`, a formula
that each is given; or a `Contest`, any call against NumPy's ways to the same result.
"""
