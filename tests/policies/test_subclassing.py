"""A subclass of an index policy changes only its formula."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from tests.helpers import quick_only

NAMES = [name for name in jb.policies.__all__ if hasattr(getattr(jb.policies, name), "index")]
NEEDED = {"MOSS": {"horizon": 9}, "SlidingWindowUCB": {"window": 9}, "DiscountedUCB": {"discount": 1}}
ENVS = {
    jb.BanditFeedback: jb.envs.Bernoulli(mean_losses=[0, 1]),
    jb.CascadeFeedback: jb.envs.Cascade(attractions=[1, 0], slots=1),
    jb.Waits: jb.envs.Recharging(mean_losses=[[0, 1]]),
}


@pytest.mark.parametrize("name", quick_only(NAMES, *map(NAMES.index, ["UCB", "DiscountedUCB"])))
def test_an_index_of_ones_own_is_what_is_played(name):
    class Contrary(getattr(jb.policies, name)):
        def index(self, arms, t):
            return -arms.means - 0 * jnp.log(t * arms.pulls)

    policy = Contrary(**NEEDED.get(name, {}))
    turns = list(jb.rollout(policy, ENVS[policy.needs_context or policy.needs], horizon=4))
    np.testing.assert_array_equal([turn.action.scores for turn in turns[2:]], [[0, -1]] * 2)
    assert [turn.outcome.loss for turn in turns[2:]] == [1, 1]
