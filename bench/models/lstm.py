"""An LSTM layer's forward pass: one matrix product and one call of fastact for each step."""

from __future__ import annotations

from typing import Any

import numpy as np

from examples.fused import Array

from .fastact_ops import FASTACT


class LSTM:
    ops: Any = FASTACT  # the comparison puts its rivals here

    def __init__(self, features: int, units: int, steps: int, batch: int) -> None:
        """The gates are in the order input, forget, output, update."""
        rng = np.random.default_rng(0)
        shape = (units + features + 1, 4 * units)
        weights = rng.uniform(-(units**-0.5), units**-0.5, shape).astype(np.float32)
        # The last row is the bias. A feature that is always 1 adds it, at the cost of no pass.
        self.state_weight, self.input_weight = weights[:units], weights[units:]
        self._x = np.ones((steps * batch, features + 1), np.float32)
        self._inputs = np.empty((steps, batch, 4, units), np.float32)
        self._gates = np.empty((batch, 4, units), np.float32)
        self._h = np.zeros((steps + 1, batch, units), np.float32)

    def __call__(self, x: Array) -> Array:
        """Each step's h, for x of shape (steps, batch, features). The next call overwrites it."""
        gates, h = self._gates, self._h
        self._x[:, :-1] = x.reshape(len(self._x), -1)
        self.ops.matmul(self._x, self.input_weight, out=self._inputs.reshape(len(self._x), -1))
        c = np.zeros_like(h[0])
        for step, inputs in enumerate(self._inputs):
            self.ops.matmul(h[step], self.state_weight, out=gates.reshape(len(gates), -1))
            self.ops.lstm_cell(gates, inputs, c, h[step + 1])
        return h[1:]
