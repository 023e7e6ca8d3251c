"""The kernels: ρ(Σ θ_l Δ_l²) · Π_l (1 − r_l + r_l·exp(−t_l Δ_l²)).

With a Gaussian ρ and r = 0 this is the paper's eq. 3. The product gives each input a fine structure of its own,
while interactions stay smooth.

Δ is taken between the warped coordinates (exp(a·w) − 1)/a, with w = ln(1 + c·z)/c. So w is z where c = 0, and the
input's log where 1/c is its distance from zero; the warp then gives any power of it.

An envelope s(z) = exp Σ (b_l z_l + g_l z_l²) turns k into 1 + s(z)·s(z′)·k, for an output that varies more in some
places than in others.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from core.arrays import Array, Plain
from core.bsvr import loops
from core.bsvr.loops import CURVATURE, RATE, SHARE, THETA, WARP

Profile = Literal["gaussian", "matern52", "matern32", "matern12"]

ROWS = ("theta", "r", "t", "warp", "b", "g", "log_curvature")

_PROFILES: dict[Profile, int] = {
    "gaussian": loops.GAUSSIAN,
    "matern52": loops.MATERN52,
    "matern32": loops.MATERN32,
    "matern12": loops.MATERN12,
}


@dataclass(frozen=True, eq=False)
class Kernel:
    profile: Profile
    parameters: Array  # (len(ROWS), d)
    enveloped: bool = False

    @classmethod
    def radial(cls, profile: Profile, theta: Array | float, warp: Array, curvature: Array | float = 0.0) -> Self:
        parameters = np.zeros((len(ROWS), len(warp)))
        parameters[THETA], parameters[RATE], parameters[WARP], parameters[CURVATURE] = theta, 1, warp, curvature
        return cls(profile, parameters)

    def with_row(self, row: int, values: Array | float) -> Self:
        parameters = self.parameters.copy()
        parameters[row] = values
        return replace(self, parameters=parameters)

    @cached_property
    def two_scale(self) -> bool:
        return bool(self.parameters[SHARE].any())

    @property
    def name(self) -> str:
        shape = self.profile if not self.two_scale else f"{self.profile} product".removeprefix("gaussian ")
        return f"enveloped {shape}" if self.enveloped else shape

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds of one value."""
        return 1.5 + (self.profile != "gaussian") + self.parameters.shape[1] * (1.7 if self.two_scale else 0.125)

    def diagonal(self, z: Array) -> Array:
        return 1 + loops.envelope(_rows(z), self.parameters) ** 2 if self.enveloped else np.ones(len(z))

    def matrix(self, a: Array, b: Array) -> Array:
        """k(a_i, b_j), shape (len(a), len(b))."""
        return loops.matrix(_rows(a), _rows(b), a is b, _PROFILES[self.profile], self.parameters, self.enveloped)

    def weighted_sum(self, a: Array, b: Array, weights: Array) -> Array:
        """`matrix(a, b) @ weights` without the matrix."""
        a, b, shape = _rows(a), _rows(b), (_PROFILES[self.profile], self.parameters)
        if not self.enveloped:
            return loops.weighted_sum(a, b, *shape, weights)
        inside = loops.weighted_sum(a, b, *shape, weights * loops.envelope(b, self.parameters))
        return loops.envelope(a, self.parameters) * inside + weights.sum()

    def gradient(self, z: Array, K: Array, W: Array) -> Array:
        """Σ_ij W_ij ∂K_ij by each parameter but c. W is symmetric, and only its lower triangle is read."""
        return loops.gradient(_rows(z), K, _rows(W), _PROFILES[self.profile], self.parameters, self.enveloped)

    def pushes(self, z: Array, K: Array, beta: Array) -> Array:
        """∂K·β by each parameter but c, shape (n, rows, d)."""
        return loops.pushes(_rows(z), K, beta, _PROFILES[self.profile], self.parameters, self.enveloped)

    def described(self) -> Plain:
        """The parameters that play a part."""
        shown = [True, self.two_scale, self.two_scale, *(row.any() for row in self.parameters[WARP:])]
        return {name: row.tolist() for name, row, show in zip(ROWS, self.parameters, shown, strict=True) if show}

    def saved(self) -> Plain:
        return {"profile": self.profile, "parameters": self.parameters.tolist(), "enveloped": self.enveloped}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        return cls(saved["profile"], np.array(saved["parameters"]), saved["enveloped"])


_rows = np.ascontiguousarray
"""The loops are compiled for this one layout."""
