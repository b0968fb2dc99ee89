"""Compare fastact's speed with NumPy/SciPy, torch, JAX and other peers: `python -m bench`.

`suites` says what to measure, as rows. `libraries` knows how each library runs a spelling.
`harness` checks, times and reports any row. `models` times whole models.
"""
