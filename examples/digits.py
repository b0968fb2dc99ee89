"""Train a small network on scikit-learn's handwritten digits, with any activation.

python -m examples.digits [ACTIVATION ...]
"""

from __future__ import annotations

import argparse
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import fastact as fa

from . import plain_numpy
from .digits_plots import plot_depth, plot_learning
from .mlp import MLP, Array

WIDTHS = [64, 128, 128, 10]
DEEP_WIDTHS = [64, *[48] * 12, 10]
RATE = 0.01
LEARNT = {
    "snake": {"alpha": 1.0},
    "prelu": {"alpha": 0.25},
    "srelu": {"t_left": -1.0, "a_left": 0.1, "t_right": 1.0, "a_right": 0.5},
}


@fa.activation
def snake(x: Array, alpha: Array | float = 1.0) -> Array:
    """It is not built in. fastact traces it, and works out its derivatives by x and by alpha."""
    return x + np.sin(alpha * x) ** 2 / alpha


def find(name: str) -> fa.Activation:
    return snake if name.lower() == "snake" else fa.get(name)


class Digits(NamedTuple):
    images: Array
    test_images: Array
    labels: Array
    test_labels: Array


class Run(NamedTuple):
    losses: list[float]
    accuracies: list[float]
    seconds: float


def load() -> Digits:
    images, labels = load_digits(return_X_y=True)
    images = (images / 8 - 1).astype(np.float32)
    return Digits(*train_test_split(images, labels, random_state=0, stratify=labels))


def train(model: MLP, data: Digits, epochs: int) -> Run:
    losses, accuracies, start = [], [], perf_counter()
    for loss in model.train(data.images, data.labels, epochs, RATE):
        losses.append(loss)
        accuracies.append(model.accuracy(data.test_images, data.test_labels))
    return Run(losses, accuracies, perf_counter() - start)


def probe_depth(model: MLP, data: Digits, epochs: int) -> tuple[list[float], list[float]]:
    """For each hidden layer: its gradient's norm at first, and its dead share after training."""
    pairs = model.gradients(data.images, data.labels)[1]
    norms = [float(np.linalg.norm(gradient)) for value, gradient in pairs if value.ndim == 2]
    train(model, data, epochs)
    inputs, linear = model.forward(data.images)
    dead = []
    for layer, (x, y) in enumerate(zip(linear[:-1], inputs[1:], strict=True)):
        slope = np.ones_like(x)
        model.through_activation(layer, slope, x, y)
        # No image can teach a unit that is flat on all of them.
        steepest = np.abs(slope).max(0)
        dead.append(float(np.mean(steepest < 1e-3)) if np.isfinite(steepest).all() else np.nan)
    return norms[:0:-1], dead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "names", nargs="*", metavar="ACTIVATION", default=[*plain_numpy.ACTIVATIONS]
    )
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--pictures", type=Path, default=Path("build/digits"), metavar="FOLDER")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    try:
        activations: dict[str, Any] = {name.lower(): find(name) for name in args.names}
    except ValueError as error:
        parser.error(str(error))

    threadpool_limits(1, "blas")  # on such small products, its threads only add noise
    data = load()
    print(
        f"fastact runs on {fa.info()['isa']}. Test accuracy, and time for {args.epochs} epochs:\n"
    )
    print(f"{'':14}{'fastact':>16}{'plain NumPy':>19}{'speed-up':>11}")
    runs, depth, notes = {}, {}, []
    for name, activation in activations.items():
        learnt = LEARNT.get(name, {})
        model = MLP(WIDTHS, activation, fa.softmax_cross_entropy, learnt)
        runs[name] = ours = train(model, data, args.epochs)
        line = f"{name:14}{ours.accuracies[-1]:8.1%}{ours.seconds:6.2f} s"
        if name in plain_numpy.ACTIVATIONS:
            twin = MLP(
                WIDTHS, plain_numpy.ACTIVATIONS[name], plain_numpy.softmax_cross_entropy, learnt
            )
            plain = train(twin, data, args.epochs)
            line += f"{plain.accuracies[-1]:11.1%}{plain.seconds:6.2f} s"
            line += f"{plain.seconds / ours.seconds:10.2f}×"
        print(line, flush=True)
        for key, values in model.shapes[0].items():
            notes.append(
                f"{name}'s {key} began at {learnt[key]}; the first layer learnt "
                f"{values.min():.2f} to {values.max():.2f}"
            )
        deep = MLP(DEEP_WIDTHS, activation, fa.softmax_cross_entropy, learnt)
        depth[name] = probe_depth(deep, data, 1 + args.epochs // 2)
    if notes:
        print("", *notes, sep="\n")

    print(f"\nWith {len(DEEP_WIDTHS) - 2} hidden layers:\n")
    print(f"{'':14}{'first gradient / last':>22}{'dead units':>13}")
    for name, (norms, dead) in depth.items():
        share = "diverged" if np.isnan(dead).any() else f"{np.mean(dead):.0%}"
        print(f"{name:14}{norms[0] / norms[-1] if norms[-1] else 0:22.2g}{share:>13}")

    args.pictures.mkdir(parents=True, exist_ok=True)
    curves = {name: (run.losses, run.accuracies) for name, run in runs.items()}
    plot_learning(curves, args.pictures / "learning.png")
    plot_depth(depth, args.pictures / "depth.png")
    print(f"\nSaved learning.png and depth.png in {args.pictures}")


if __name__ == "__main__":
    main()
