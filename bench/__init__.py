"""Compare fastact's speed with NumPy/SciPy, torch, JAX and ONNX Runtime: `python -m bench`."""
