"""The prior that draws the inputs' parameters together, in the coordinates of the search.

Each of ln θ, logit r and ln t is normal about its own mean, with its variance integrated out. So like inputs are held
close, as far as the data allow. The envelope's prior has heavy tails: most inputs need none, and a few need much.
"""

import math

import numpy as np

from core.arrays import Array
from core.bsvr.loops import TILT, WARP
from core.compiled import compiled

_SPREADS = (2.0, 2.0, 0.5)
"""How far ln θ, logit r and ln t usually differ between inputs."""
_WARP_SPREAD = 0.3
_ENVELOPE_SPREAD = 0.15


@compiled
def penalty(rows: Array, two_scale: bool) -> tuple[float, Array, Array]:
    """The negative log prior, its gradient, and for each entry the stiffness that pulls it. `rows` is (6, d)."""
    value, gradient, stiffness, d = 0.0, np.zeros(rows.shape), np.zeros(rows.shape), rows.shape[1]
    for row in range(WARP if two_scale else 1):
        mean, spread = 0.0, _SPREADS[row] ** 2
        for entry in rows[row]:
            mean += entry / d
        for entry in rows[row]:
            spread += (entry - mean) ** 2
        value += d / 2 * math.log(spread / _SPREADS[row] ** 2)
        for axis in range(d):
            gradient[row, axis], stiffness[row, axis] = d * (rows[row, axis] - mean) / spread, d / spread
    for row in range(WARP, len(rows)):
        for axis in range(d):
            entry = rows[row, axis]
            widened = _ENVELOPE_SPREAD**2 + entry**2
            value += 1.5 * math.log(widened / _ENVELOPE_SPREAD**2) if row >= TILT else (entry / _WARP_SPREAD) ** 2 / 2
            stiffness[row, axis] = 3 / widened if row >= TILT else 1 / _WARP_SPREAD**2
            gradient[row, axis] = stiffness[row, axis] * entry
    return value, gradient, stiffness


def curvature(stiffness: Array) -> Array:
    """Of all the entries in one row. Those that are drawn together can still move as one."""
    H, d = np.diag(stiffness.ravel()), stiffness.shape[1]
    for row in range(WARP):
        H[row * d : (row + 1) * d, row * d : (row + 1) * d] -= stiffness[row, 0] / d
    return H
