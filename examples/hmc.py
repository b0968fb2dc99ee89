"""Hamiltonian Monte Carlo for a Bayesian logistic regression, on the Wisconsin breast cancer data.

The log-likelihood is written once, in NumPy. The sampler runs twice from the same seed: with a
gradient that was worked out by hand, and with the one that fastact derives.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits

import fastact as fa

Array = NDArray[np.float64]
# From the logits, the outcomes, and whether the value is needed: that, and its gradient.
Likelihood = Callable[[Array, Array, bool], tuple[Any, Array]]


def log_likelihood(logits: Array, outcomes: Array) -> Any:
    """Of each chain, over all the patients."""
    return np.sum(outcomes * logits - np.logaddexp(0, logits), axis=-1)


def by_hand(logits: Array, outcomes: Array, needs_value: bool) -> tuple[Any, Array]:
    return log_likelihood(logits, outcomes) if needs_value else None, outcomes - expit(logits)


fused = fa.fuse(log_likelihood)


def derived(logits: Array, outcomes: Array, needs_value: bool) -> tuple[Any, Array]:
    if not needs_value:
        return None, fused.backward(1.0, logits=logits, outcomes=outcomes, wrt="logits")["logits"]
    value, gradients = fused.value_and_grad(logits=logits, outcomes=outcomes, wrt="logits")
    return value, gradients["logits"]


def sample(
    likelihood: Likelihood, features: Array, outcomes: Array, chains: int, draws: int
) -> tuple[Array, float]:
    """The weights after the warm-up, under a standard normal prior; and the share accepted."""
    rng, step, leaps = np.random.default_rng(0), 0.04, 25

    def posterior(weights: Array, needs_value: bool) -> tuple[Any, Array]:
        value, slope = likelihood(weights @ features.T, outcomes, needs_value)
        prior = 0.5 * np.sum(weights**2, axis=1) if needs_value else None
        return value - prior if needs_value else None, slope @ features - weights

    weights = np.zeros((chains, features.shape[1]))
    density, gradient = posterior(weights, True)
    kept, accepted = [], 0.0
    for draw in range(2 * draws):
        size = step * min(1, (draw + 1) / 20) * rng.uniform(0.8, 1.2, (chains, 1))
        start = rng.standard_normal(weights.shape)
        moved, momentum = weights, start + size / 2 * gradient
        for leap in range(1, leaps + 1):
            moved = moved + size * momentum
            new_density, new_gradient = posterior(moved, leap == leaps)
            momentum += size * new_gradient * (0.5 if leap == leaps else 1)
        gain = new_density - density - 0.5 * np.sum(momentum**2 - start**2, axis=1)
        taken = np.log(rng.random(chains)) < gain
        weights = np.where(taken[:, None], moved, weights)
        gradient = np.where(taken[:, None], new_gradient, gradient)
        density = np.where(taken, new_density, density)
        if draw >= draws:
            kept.append(weights)
            accepted += taken.mean() / draws
    return np.concatenate(kept), accepted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=32)
    parser.add_argument("--draws", type=int, default=300, help="of each, after as many to warm up")
    options = parser.parse_args()
    threadpool_limits(1, "blas")  # on such small products, its threads slow both samplers

    data = load_breast_cancer()
    standardised = (data.data - data.data.mean(0)) / data.data.std(0)
    features = np.column_stack([np.ones(len(standardised)), standardised])
    malignant = 1.0 - data.target

    posteriors, seconds = [], []
    for name, likelihood in {"NumPy": by_hand, "fastact": derived}.items():
        start = time.perf_counter()
        weights, accepted = sample(likelihood, features, malignant, options.chains, options.draws)
        seconds.append(time.perf_counter() - start)
        posteriors.append(weights)
        print(f"{name:8}{seconds[-1]:6.2f} s, {accepted:.0%} of the proposals accepted")
    print(f"fastact is {seconds[0] / seconds[1]:.1f} times as fast.\n")

    means, spreads = np.mean(posteriors, axis=1), np.std(posteriors, axis=1)
    print(f"{'The surest weights':26}{'NumPy':>14}{'fastact':>16}")
    for k in np.argsort(-abs(means[0]) / spreads[0])[:5]:
        cells = (
            f"{mean:9.2f} ± {spread:.2f}"
            for mean, spread in zip(means[:, k], spreads[:, k], strict=True)
        )
        print(f"{['intercept', *data.feature_names][k]:24}", *cells, sep="")
    apart = np.max(abs(means[0] - means[1]) / spreads[0])
    print(f"The two posteriors' means differ by at most {apart:.3f} standard deviations.")


if __name__ == "__main__":
    main()
