"""What users are told about the surrogates of an output's components."""

import numpy as np
from scipy import sparse

from core.arrays import Plain
from core.surrogate.components import Components
from core.surrogate.scaling import Scaling


def describe(parts: Components, scaling: Scaling, kind: str) -> Plain:
    if len(parts.cut_variance) == 1:
        return parts.surrogates[0].describe(Scaling(scaling.shift[0], scaling.scale * parts.loadings[0, 0]))
    if isinstance(loadings := parts.loadings, sparse.csr_array):
        positions = [
            {"index": int(index), **surrogate.describe(Scaling(scaling.shift[index], scaling.scale * scale))}
            for surrogate, index, scale in zip(parts.surrogates, loadings.indices, loadings.data, strict=True)
        ]
        return {"kind": kind, "fields": "pointwise", "positions": positions}
    modes = [
        {"variance_share": float(np.mean(loading**2)), **surrogate.describe(Scaling(np.zeros(()), 1.0))}
        for surrogate, loading in zip(parts.surrogates, loadings, strict=True)
    ]
    return {"kind": kind, "fields": "svd", "modes": modes, "cut_variance_share": float(parts.cut_variance.mean())}
