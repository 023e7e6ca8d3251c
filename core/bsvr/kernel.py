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
from scipy.special import exprel

from core.arrays import Array, Plain
from core.bsvr import loops

Profile = Literal["gaussian", "matern52", "matern32", "matern12"]

ROWS = ("theta", "r", "t", "warp", "b", "g", "log_curvature")
THETA, SHARE, RATE, WARP, TILT, BOWL, CURVATURE = range(len(ROWS))

_PROFILES: dict[Profile, int] = {
    "gaussian": loops.GAUSSIAN,
    "matern52": loops.MATERN52,
    "matern32": loops.MATERN32,
    "matern12": loops.MATERN12,
}
_LARGEST_WARP = 30.0
_LEAST_RATIO = 0.01
"""Below this share of its mean, an input's log goes on straight."""
_ENVELOPE_REACH = 4.5
_LOG_ENVELOPE_BOUNDS = (-25.0, 5.0)


@dataclass(frozen=True, eq=False)
class Kernel:
    profile: Profile
    parameters: Array  # (len(ROWS), d)
    enveloped: bool = False

    @classmethod
    def radial(cls, profile: Profile, theta: Array | float, warp: Array, curvature: Array | float = 0.0) -> Self:
        return cls(profile, np.array(np.broadcast_arrays(theta, 0.0, 1.0, warp, 0.0, 0.0, curvature)))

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
        return 1 + self._envelope(z) ** 2 if self.enveloped else np.ones(len(z))

    def matrix(self, a: Array, b: Array) -> Array:
        """k(a_i, b_j), shape (len(a), len(b))."""
        K = (loops.gram_matrix if a is b else loops.cross_matrix)(*self._arguments(a, b))
        if self.enveloped:
            K *= np.outer(self._envelope(a), self._envelope(b))
            K += 1
        return K

    def weighted_sum(self, a: Array, b: Array, weights: Array) -> Array:
        """`matrix(a, b) @ weights` without the matrix."""
        if not self.enveloped:
            return loops.weighted_sum(*self._arguments(a, b), weights)
        return (
            self._envelope(a) * loops.weighted_sum(*self._arguments(a, b), weights * self._envelope(b)) + weights.sum()
        )

    def gradient(self, z: Array, K: Array, W: Array) -> Array:
        """Σ_ij W_ij ∂K_ij by each parameter but c. W is symmetric, and only its lower triangle is read."""
        gradient, weighted = np.zeros((CURVATURE, z.shape[1])), W * (K - 1 if self.enveloped else K)
        w = self._logs(z)
        x = np.minimum(w * self.parameters[WARP], _LARGEST_WARP)
        x[np.abs(x) < 1e-5] = 1e-5
        slopes = np.ascontiguousarray((w * w * (np.exp(x) - exprel(x)) / x).T)
        gradient[:TILT] = 2 * loops.half_gradient(*self._arguments(z, z), slopes, np.ascontiguousarray(weighted))
        if self.enveloped:
            below, envelope = np.tril(weighted, -1), self._envelope(z)
            pull = 2 * (below.sum(axis=0) + below.sum(axis=1) + W.diagonal() * envelope**2)
            pull *= np.isclose(np.log(envelope), self._log_envelope(z))  # no pull where it is capped
            near = np.clip(z, -_ENVELOPE_REACH, _ENVELOPE_REACH)
            gradient[TILT:] = pull @ near, pull @ near**2
        return gradient

    def _log_envelope(self, z: Array) -> Array:
        near = np.clip(z, -_ENVELOPE_REACH, _ENVELOPE_REACH)
        return np.einsum("ij,ij->i", near, self.parameters[TILT] + self.parameters[BOWL] * near)

    def _envelope(self, z: Array) -> Array:
        return np.exp(np.clip(self._log_envelope(z), *_LOG_ENVELOPE_BOUNDS))

    def _arguments(self, a: Array, b: Array) -> tuple[Array, Array, int, Array]:
        points = np.ascontiguousarray(self._warped(a))
        columns = np.ascontiguousarray((points if a is b else self._warped(b)).T)
        return points, columns, _PROFILES[self.profile], self.parameters

    def _warped(self, z: Array) -> Array:
        w, warp = self._logs(z), self.parameters[WARP]
        if not warp.any():
            return w
        return np.divide(np.expm1(np.minimum(w * warp, _LARGEST_WARP)), warp, w.copy(), where=warp != 0)

    def _logs(self, z: Array) -> Array:
        curvature = self.parameters[CURVATURE]
        if not curvature.any():
            return z
        ratio = 1 + curvature * z
        inside = np.maximum(ratio, _LEAST_RATIO)
        return np.divide(np.log(inside) + (ratio - inside) / _LEAST_RATIO, curvature, z.copy(), where=curvature != 0)

    def described(self) -> Plain:
        """The parameters that play a part."""
        shown = [True, self.two_scale, self.two_scale, *(row.any() for row in self.parameters[WARP:])]
        return {name: row.tolist() for name, row, show in zip(ROWS, self.parameters, shown, strict=True) if show}

    def saved(self) -> Plain:
        return {"profile": self.profile, "parameters": self.parameters.tolist(), "enveloped": self.enveloped}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        return cls(saved["profile"], np.array(saved["parameters"]), saved["enveloped"])
