"""An output that is a smooth function cut off at a point mass, such as a contact force or an overflow."""

from dataclasses import replace

import numpy as np

from core.arrays import Array
from core.forms.ordinal import truncated_normal
from core.forms.smooth import Smooth
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec

_MOST_IMPUTED = 100
_SAFE = 3.0
"""In standard deviations. A run whose latent value lies this far past the mass tells the model nothing."""


def fit_censored(
    spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, low: float, high: float
) -> tuple[Smooth, Array]:
    """The function before it is clipped to `low` and `high`, and each run's prediction by the others.

    It is fitted to the runs between them. The rest say only that it lies beyond; where it might not, the worst
    first, they join with the value that is expected given that.
    """
    free = (low < y) & (y < high)
    smooth = Smooth.fit_scalar(spec, space, z[free], y[free], None)
    (model,), scale, level = smooth.components.surrogates, smooth.components.loadings[0, 0] or 1.0, smooth.level
    rows, waiting, latent = list(np.flatnonzero(free)), np.flatnonzero(~free), y.copy()
    sign = np.where(y >= high, -1.0, 1.0)
    while len(waiting) and len(rows) < free.sum() + _MOST_IMPUTED:
        mean = level + scale * model.predict(z[waiting])
        variance = scale**2 * (model.variance(z[waiting]) + model.noise_variance(z[waiting])) + 1e-24
        excess = sign[waiting] * (mean - y[waiting]) / np.sqrt(variance)
        if excess[worst := excess.argmax()] < -_SAFE:
            break
        row, waiting = waiting[worst], np.delete(waiting, worst)
        beyond = np.sort([[y[row]], [-sign[row] * np.inf]], axis=0)
        latent[row] = truncated_normal(mean[[worst]], variance[[worst]], *beyond)[1][0]
        model = model.extended(z[[row]], (latent[[row]] - level) / scale)
        rows.append(row)
    parts = replace(smooth.components, surrogates=[model], values=(latent[None, rows] - level) / scale)
    # Imputed values agree with the model by design, so only the others may calibrate it.
    whole = replace(smooth, components=parts, z=z[rows]).tested_among(z)
    held_out = whole.mean(z)
    held_out[rows] = whole.held_out(latent[rows, None])
    return whole, np.clip(held_out, low, high)
