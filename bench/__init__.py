"""Compare fastact's speed with NumPy/SciPy, torch, JAX and other peers: `python -m bench`."""
