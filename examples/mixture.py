"""Fit a Gaussian mixture to scikit-learn's photograph of a temple by EM, and compare with its own.

python -m examples.mixture [--components K] [--steps N] [--every N]
"""

from __future__ import annotations

import argparse
import warnings
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_sample_image
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import fastact as fa

Array = NDArray[Any]

LEAST_VARIANCE = 1e-4  # keeps a component from collapsing onto one colour
TOLERANCE = 1e-8


class Mixture(NamedTuple):
    """A row for each component. The covariances are diagonal."""

    weights: Array
    means: Array
    variances: Array


def first_guess(x: Array, components: int) -> Mixture:
    means = np.random.default_rng(0).choice(x, components, replace=False)
    return Mixture(np.full(components, 1 / components), means, np.tile(x.var(0), (components, 1)))


def log_joint(powers: Array, mixture: Mixture) -> Array:
    """log(weight * density) for each point and component, which is linear in 1, x and x²."""
    weights, means, variances = mixture
    constant = np.log(weights) - (means**2 / variances + np.log(2 * np.pi * variances)).sum(1) / 2
    return powers @ np.column_stack([constant, means / variances, -0.5 / variances]).T


def fit(x: Array, mixture: Mixture, steps: int) -> tuple[Mixture, float]:
    """The fitted mixture, and its mean log-likelihood."""
    powers = np.column_stack([np.ones(len(x)), x, x * x])
    for _ in range(steps):
        joint = log_joint(powers, mixture)
        shares = fa.softmax(joint, out=joint)
        counts, sums, squares = np.split(shares.T @ powers, [1, 1 + x.shape[1]], axis=1)
        means = sums / counts
        variances = squares / counts - means**2 + LEAST_VARIANCE
        mixture = Mixture(counts[:, 0] / len(x), means, variances)
    return mixture, float(fa.logsumexp(log_joint(powers, mixture)).mean())


def fit_with_sklearn(x: Array, mixture: Mixture, steps: int) -> tuple[Mixture, float]:
    model = GaussianMixture(
        len(mixture.weights),
        covariance_type="diag",
        tol=0,
        reg_covar=LEAST_VARIANCE,
        max_iter=steps,
        init_params="random_from_data",  # some versions run this even with a start given
        weights_init=mixture.weights,
        means_init=mixture.means,
        precisions_init=1 / mixture.variances,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(x)
    return Mixture(model.weights_, model.means_, model.covariances_), float(model.score(x))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--components", type=int, default=16)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--every", type=int, default=4, help="take one pixel in this many")
    args = parser.parse_args(argv)
    if min(args.components, args.steps, args.every) < 1:
        parser.error("each option must be at least 1")

    x = load_sample_image("china.jpg").reshape(-1, 3)[:: args.every] / 255
    if len(x) < max(args.components, 2):
        parser.error("there are too few pixels for that many components")
    start, answers = first_guess(x, args.components), []
    print(f"{len(x):,} pixels, {args.components} components, {args.steps} steps")
    for name, method in (("fastact", fit), ("scikit-learn", fit_with_sklearn)):
        began = perf_counter()
        mixture, likelihood = method(x, start, args.steps)
        print(f"{name:12}  {perf_counter() - began:6.3f} s  log-likelihood {likelihood:.9f}")
        answers.append(np.concatenate([*map(np.ravel, mixture), [likelihood]]))
    difference = np.abs(answers[0] - answers[1]).max()
    if not difference <= TOLERANCE:
        raise SystemExit(f"The answers differ by {difference:.1e}.")
    print(f"The answers agree to {difference:.1e}.")


if __name__ == "__main__":
    main()
