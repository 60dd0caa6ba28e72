"""A policy as a user would write it."""

import jax.numpy as jnp
from jax import Array

import jaxbandits as jb


class PosteriorGreedy(jb.Policy):
    prior: float = 1.0

    def init(self, spec: jb.Spec, key: Array) -> tuple[Array, Array]:
        return jnp.zeros(spec.num_arms), jnp.zeros(spec.num_arms)

    def select(self, state: tuple[Array, Array], key: Array, obs: jb.Observation) -> tuple[tuple, jb.Action]:
        losses, pulls = state
        return state, jb.argmin(key, (losses + self.prior) / (pulls + 2 * self.prior))

    def update(self, state: tuple[Array, Array], feedback: jb.BanditFeedback) -> tuple[Array, Array]:
        losses, pulls = state
        return losses.at[feedback.arm].add(feedback.loss), pulls.at[feedback.arm].add(1)
