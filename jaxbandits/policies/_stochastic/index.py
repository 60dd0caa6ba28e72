"""The mechanism that index policies share."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandits._core import checks
from jaxbandits._core.actions import TIE_RULES, argmin
from jaxbandits._core.feedback import BanditFeedback
from jaxbandits._core.node import static
from jaxbandits._core.policy import Policy
from jaxbandits._core.records import Action, Observation, Spec
from jaxbandits._numerics.sums import Sum


class ArmStatistics(NamedTuple):
    """Each arm's number of pulls and total loss and, if it is kept, its total squared deviation from the mean."""

    pulls: Array
    losses: Sum
    deviations: Sum | None

    @classmethod
    def empty(cls, num_arms: int, *, variances: bool = False) -> "ArmStatistics":
        return cls(jnp.zeros(num_arms, int), Sum.zeros(num_arms), Sum.zeros(num_arms) if variances else None)

    @property
    def means(self) -> Array:
        return self.losses.total / self.pulls

    @property
    def played_means(self) -> Array:
        """The means, with every arm that has no pulls behind the rest."""
        return jnp.where(self.pulls > 0, self.means, jnp.inf)

    @property
    def variances(self) -> Array:
        """The biased estimates, which divide by the pulls."""
        assert self.deviations is not None
        return self.deviations.total / self.pulls

    def lower_bounds(self, level: ArrayLike) -> Array:
        """``mean - sqrt(level / pulls)``, with one division where that has two."""
        return (self.losses.total - jnp.sqrt(level * self.pulls)) / self.pulls

    def unplayed_first(self, scores: Array) -> Array:
        """The scores, but with every arm that has no pulls ahead of the rest."""
        return jnp.where(self.pulls > 0, scores, -jnp.inf)

    def add(self, feedback: BanditFeedback) -> "ArmStatistics":
        arm, loss, deviations = feedback.arm, feedback.loss, self.deviations
        if deviations is not None:  # Welford's update, in which nothing large cancels.
            n = self.pulls[arm]
            deviations = deviations.add_at(arm, (loss - self.losses.total[arm] / jnp.maximum(n, 1)) ** 2 * n / (n + 1))
        return ArmStatistics(self.pulls.at[arm].add(1), self.losses.add_at(arm, loss), deviations)

    def add_if(self, condition: Array, feedback: BanditFeedback) -> "ArmStatistics":
        return jax.tree.map(lambda new, old: jnp.where(condition, new, old), self.add(feedback), self)

    def add_seen(self, seen: Array, losses: Array) -> "ArmStatistics":
        """After several arms were observed at once. The others' losses are 0."""
        return ArmStatistics(self.pulls + seen, self.losses.add(losses), None)


class StatisticsPolicy(Policy):
    """A policy whose state is its ``ArmStatistics``."""

    _keeps_variances: ClassVar[bool] = False

    def init(self, spec: Spec, key: Array) -> ArmStatistics:
        return ArmStatistics.empty(spec.num_arms, variances=self._keeps_variances)

    def update(self, state: ArmStatistics, feedback: BanditFeedback) -> ArmStatistics:
        return state.add(feedback)


class IndexPolicy(StatisticsPolicy):
    """Plays each arm once, and from then on the arm with the least ``index``."""

    ties: str = static("uniform")

    def __post_init__(self) -> None:
        checks.choice("tie rule", self.ties, TIE_RULES)

    def index(self, arms: ArmStatistics, t: Array) -> Array:
        """Every arm's index in round t. That of an arm without pulls is ignored."""
        raise NotImplementedError

    def select(self, state: ArmStatistics, key: Array, obs: Observation) -> tuple[ArmStatistics, Action]:
        return state, argmin(key, state.unplayed_first(self.index(state, obs.t)), ties=self.ties)


class ScaledIndexPolicy(IndexPolicy):
    """An index policy for losses in [0, 1] or, given their scale ``sigma``, for unbounded ones."""

    sigma: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(sigma=checks.optional(checks.positive, "sigma", self.sigma))

    @property
    def loss_range(self) -> tuple[float, float] | None:  # type: ignore[override]
        return (0.0, 1.0) if self.sigma is None else None

    @property
    def _squared_scale(self) -> float:
        """How much wider a squared radius must be than for losses in [0, 1], which are 1/2-sub-Gaussian."""
        return 1 if self.sigma is None else (2 * self.sigma) ** 2
