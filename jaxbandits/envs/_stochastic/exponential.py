import jax.numpy as jnp
from jax import Array

from jaxbandits._core import Facts
from jaxbandits._numerics import portable
from jaxbandits._numerics.bits import fine_uniform
from jaxbandits.envs._bases.independent import RewardMeans, independent_facts


class Exponential(RewardMeans):
    """Independent rewards with an exponential law, such as the time for which a user stays.

    Attributes:
        mean_rewards: Each arm's mean reward, 0 or more.
        mean_losses: The same as losses, with loss = 1 - reward; give this or ``mean_rewards``.
        feedback: What the policy is shown, as for any ``Environment``.
    """

    @property
    def facts(self) -> Facts:  # type: ignore[override]
        return independent_facts(self.mean_losses, self._rewards**2, "exponential")

    def _draw(self, key: Array, arm: Array, mean: Array) -> Array:
        return 1 + (1 - mean) * jnp.log(fine_uniform(key))

    def _tail_means(self, level: float) -> Array:
        return 1 - self._rewards * (1 + (1 / level - 1) * portable.log1p(-level))
