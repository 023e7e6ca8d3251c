"""A weighted mean of models, each of which may fit a power of the output."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from core.analysis.integration import Rule
from core.arrays import Array, Plain
from core.ensemble.power import Power
from core.pce.model import Pce
from core.surrogate import widths
from core.surrogate.interface import Expansion, Prior, Surrogate
from core.surrogate.scaling import Scaling

_RESAMPLES = 24
_LEAST_WEIGHT = 0.04
_MOST_MEMBERS = 4


@dataclass(frozen=True, eq=False)
class Member:
    model: Surrogate  # of the power
    power: Power
    y: Array  # (n,) the output itself
    weight: float = 1.0

    @cached_property
    def held_out_residuals(self) -> Array:
        return self.y - self.power.inverse(self.power.forward(self.y) - self.model.held_out_residuals)

    def mean_and_gain(self, z: Array) -> tuple[Array, Array]:
        """The mean, and the factor from the model's variances to the output's."""
        latent = self.model.predict(z)
        if self.power.power == 1:
            return latent, np.ones(len(z))
        noise = np.sqrt(self.model.noise_variance(z[:1]))  # through a curved power, it moves the mean
        mean = (self.power.inverse(latent + noise) + self.power.inverse(latent - noise)) / 2
        return mean, self.power.slope(latent) ** 2


@dataclass(frozen=True, eq=False)
class Stack:
    members: list[Member]  # the heaviest first

    @property
    def prior(self) -> Prior:
        return self.members[0].model.prior

    def amplitude(self, z: Array) -> Array:
        lead = self.members[0]
        return lead.model.amplitude(z) * lead.mean_and_gain(z)[1]

    @cached_property
    def held_out_residuals(self) -> Array:
        return np.sum([member.weight * member.held_out_residuals for member in self.members], axis=0)

    @cached_property
    def held_out_variances(self) -> Array:
        parts = [m.model.held_out_variances * m.power.slope(m.power.forward(m.y)) ** 2 for m in self.members]
        return self._typical(np.array(parts))

    @property
    def expansion(self) -> Expansion | None:
        lead = self.members[0]
        return lead.model.expansion if len(self.members) == 1 and lead.power.power == 1 else None

    @property
    def cost(self) -> int:
        return sum(member.model.cost + 40 * (member.power.power != 1) for member in self.members)

    def predict(self, z: Array) -> Array:
        return np.sum([member.weight * member.mean_and_gain(z)[0] for member in self.members], axis=0)

    def noise_variance(self, z: Array) -> Array:
        """Expansions cannot tell noise from misfit, so the kernel models speak for all."""
        kernels = [member for member in self.members if member.model.expansion is None]
        if not kernels:
            return np.zeros(len(z))
        lead = kernels[0]
        return lead.model.noise_variance(z) * (1 if lead.power.power == 1 else lead.mean_and_gain(z)[1])

    def variance(self, z: Array) -> Array:
        """The members' own, and their disagreement."""
        within, between = self._spreads(z)
        return within + np.sum(between**2, axis=0)

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """The lead's draws, scaled to all the members' variance, plus random mixtures of their disagreement."""
        within, between = self._spreads(z)
        lead = self.members[0].model
        # An expansion's draws are white where they stand for noise, and would cancel in any mean.
        if isinstance(lead, Pce) and self.noise_variance(z[:1])[0] > lead.prior.remainder / 2:
            lead = next(member.model for member in self.members if not isinstance(member.model, Pce))
        shapes = lead.deviations(z, count, rng) / np.sqrt(np.maximum(lead.variance(z), 1e-16 * lead.amplitude(z)))
        return shapes * np.sqrt(within) + rng.standard_normal((count, len(between))) @ between

    def _spreads(self, z: Array) -> tuple[Array, Array]:
        weights = np.array([member.weight for member in self.members])
        means, gains = np.stack([member.mean_and_gain(z) for member in self.members], axis=1)
        variances = gains * [member.model.variance(z) for member in self.members]
        for index, member in enumerate(self.members):
            if isinstance(member.model, Pce):  # its variance holds the noise, which the stack reports apart
                variances[index] = np.maximum(variances[index] - self.noise_variance(z), variances[index] / 10)
        return self._typical(variances), np.sqrt(widths.DISAGREEMENT * weights)[:, None] * (means - weights @ means)

    def _typical(self, variances: Array) -> Array:
        """The weighted geometric mean over the members, which one wild member cannot swamp."""
        return np.exp(np.array([member.weight for member in self.members]) @ np.log(np.maximum(variances, 1e-200)))

    def extended(self, z: Array, y: Array) -> "Stack":
        return Stack(
            [replace(m, model=m.model.extended(z, m.power.forward(y)), y=np.append(m.y, y)) for m in self.members]
        )

    def describe(self, scaling: Scaling) -> Plain:
        members, phrases = [], []
        for member in self.members:
            # An expansion of a power lists its terms for the standardised power.
            described = member.model.describe(scaling if member.power.power == 1 else Scaling(np.zeros(()), 1.0))
            members.append({"weight": member.weight, "output_power": member.power.power, **described})
            what = f"BSVR with the {described['kernel']} kernel" if "kernel" in described else "sparse polynomial chaos"
            if centres := described.get("inducing_points"):
                what += f" on {centres} inducing points among its {len(member.y)} runs"
            phrases.append(f"{member.weight:.0%} {what}, fitted to {member.power.words}")
        summary = f"The output is modelled as {'; '.join(phrases)}."
        summary = summary if self.members[0].y.any() else "The output is constant."
        return {"kind": "auto", "summary": summary, "members": members}

    def saved(self) -> Plain:
        members = [{"weight": m.weight, "power": asdict(m.power), "model": m.model.saved()} for m in self.members]
        return {"members": members}


def stacked(members: list[Member], importance: Array, rule: Rule) -> Stack:
    """Weights that are not negative and sum to 1, by least squares on the held-out residuals.

    A few runs rule those residuals, so the weights are averaged over resamples of the runs. A model can also
    predict every run well and swing wildly between them; its own variance over `rule` shows that, and counts too.
    """
    importance = importance / importance.sum()
    residuals = np.column_stack([member.held_out_residuals for member in members]) * np.sqrt(importance)[:, None]
    unseen = np.array([_unseen_error(Stack([member]), importance, rule) for member in members])
    errors: Array = np.sum(residuals**2, axis=0) + unseen
    unit = float(np.sqrt(errors.min())) or 1.0
    # With a last row of ones, the solution is a multiple of the one on the simplex.
    fixed = np.vstack([np.diag(np.sqrt(unseen)) / unit, np.ones(len(members))])
    target, weights = np.append(np.zeros(len(residuals) + len(members)), 1), np.zeros(len(members))
    for resample in np.random.default_rng(0).exponential(size=(_RESAMPLES, len(residuals), 1)):
        found = nnls(np.vstack([np.sqrt(resample) * residuals / unit, fixed]), target, maxiter=1000)[0]
        weights += found / found.sum() / _RESAMPLES
    weights[errors * weights**2 > 2 * errors.min()] = 0  # one lucky resample gives no say to a far worse member
    weights[errors.argmin()] += 1e-9  # so that one is always left
    heaviest = float(weights.max())
    kept = [i for i in np.argsort(-weights, kind="stable")[:_MOST_MEMBERS] if weights[i] >= _LEAST_WEIGHT * heaviest]
    return Stack([replace(members[i], weight=float(weights[i] / weights[kept].sum())) for i in kept])


def _unseen_error(alone: Stack, importance: Array, rule: Rule) -> float:
    """What a model expects over the input law, beyond twice what it expects at the runs."""
    expected = float(importance @ alone.held_out_variances)
    level = min(float(importance @ alone.held_out_residuals**2) / max(expected, 1e-200), 1)
    return float(level * max(float(rule.weights @ alone.variance(rule.z)) - 2 * expected, 0))
