from jax import Array

from jaxbandits._core import checks
from jaxbandits._core.records import Spec
from jaxbandits._numerics.bits import normal, word
from jaxbandits._numerics.ridge import Ridge
from jaxbandits.policies._linear.models import ModelPolicy


class LinearThompson(ModelPolicy):
    """Linear Thompson sampling (Agrawal and Goyal, 2013).

    Plays the least ``<x, draw>`` for a draw from ``Normal(theta, scale^2 G^-1)``, with G and theta as for ``OFUL``.

    Attributes:
        scale: The noise's standard deviation makes this the true posterior. For losses of 0 or 1, try 0.25.
        ridge: Above 0.
        per_arm: Gives each arm a model and a draw of its own. With ``Features``, it always has.
    """

    scale: float = 1.0

    _is_random = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(scale=checks.number("scale", self.scale, 0))

    def _scores(self, model: Ridge, features: Array, key: Array, t: Array, spec: Spec) -> Array:
        return model.design.perturbed(features, model.theta.total, self.scale * normal(word(key, features.shape[1:])))
