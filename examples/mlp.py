"""A multilayer perceptron in NumPy, which takes its activation and its loss as arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class MLP:
    def __init__(
        self,
        widths: list[int],
        activation: Any,
        loss: Callable[..., Array],
        learnt: Mapping[str, float],
    ) -> None:
        """`learnt` holds the first values of the activation's parameters; each unit has its own."""
        rng = np.random.default_rng(0)
        self.activation, self.loss = activation, loss
        self.weights = [
            rng.normal(0, (2 / m) ** 0.5, (m, n)).astype(np.float32) for m, n in pairwise(widths)
        ]
        self.biases = [np.zeros(n, np.float32) for n in widths[1:]]
        self.shapes = [
            {name: np.full(n, value, np.float32) for name, value in learnt.items()}
            for n in widths[1:-1]
        ]

    def forward(self, images: Array) -> tuple[list[Array], list[Array]]:
        """Each layer's input, and its linear part. The last of those is the logits."""
        inputs, linear = [images], []
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = inputs[-1] @ weight
            x += bias
            linear.append(x)
            if layer < len(self.shapes):
                # Where the output alone gives the gradient, it can overwrite x.
                out = x if self.activation.accepts_y else None
                inputs.append(self.activation(x, out=out, **self.shapes[layer]))
        return inputs, linear

    def through_activation(self, layer: int, g: Array, x: Array, y: Array) -> dict[str, Array]:
        """Multiply g by the derivative, in place, and return the parameters' gradients."""
        if shape := self.shapes[layer]:
            return dict(self.activation.backward_with_params(g, x=x, out=g, **shape)[1])
        if self.activation.accepts_y:
            self.activation.backward(g, y=y, out=g)
        else:
            self.activation.backward(g, x=x, out=g)
        return {}

    def gradients(self, images: Array, labels: Array) -> tuple[float, list[tuple[Array, Array]]]:
        """The mean loss, and each parameter with its gradient, from the last layer to the first."""
        inputs, linear = self.forward(images)
        g = linear[-1]
        loss = self.loss(g, labels, grad_out=g, grad_scale=1 / len(labels)).mean()
        pairs = []
        for layer in reversed(range(len(self.weights))):
            if layer < len(self.shapes):
                g = g @ self.weights[layer + 1].T
                found = self.through_activation(layer, g, linear[layer], inputs[layer + 1])
                pairs += [(value, found[name]) for name, value in self.shapes[layer].items()]
            pairs += [(self.weights[layer], inputs[layer].T @ g), (self.biases[layer], g.sum(0))]
        return float(loss), pairs

    def accuracy(self, images: Array, labels: Array) -> float:
        logits = self.forward(images)[1][-1]
        return float(np.mean(logits.argmax(1) == labels))

    def train(self, images: Array, labels: Array, epochs: int, rate: float) -> Iterator[float]:
        """Adam on batches of about 256. Yields each epoch's mean loss."""
        rng = np.random.default_rng(0)
        pairs = self.gradients(images[:1], labels[:1])[1]
        moments = [(np.zeros_like(value), np.zeros_like(value)) for value, _ in pairs]
        step = 0
        for _ in range(epochs):
            losses = []
            for batch in np.array_split(rng.permutation(len(labels)), 1 + len(labels) // 256):
                loss, pairs = self.gradients(images[batch], labels[batch])
                losses.append(loss)
                step += 1
                size = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
                for (value, gradient), (mean, square) in zip(pairs, moments, strict=True):
                    mean += 0.1 * (gradient - mean)
                    square += 0.01 * (gradient * gradient - square)
                    value -= size * mean / (np.sqrt(square) + 1e-8)
            yield float(np.mean(losses))
