import dataclasses
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxbandits as jb
from tests.helpers import EASY, TWO_ARMS, final
from tests.user_policy import PosteriorGreedy


class Windowed(jb.Policy):
    rate: float = 0.5
    window: int = jb.static(3)
    mode: str = "soft"

    def __post_init__(self):
        if self.rate < 0:
            raise ValueError("rate is negative")


def test_a_policy_is_frozen_and_keyword_only():
    with pytest.raises(TypeError):
        Windowed(0.1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Windowed().rate = 1


def test_numbers_are_leaves_and_static_fields_and_text_are_not():
    assert jax.tree.leaves(Windowed(rate=0.25, window=9)) == [0.25]
    assert jax.tree.structure(Windowed(rate=1)) == jax.tree.structure(Windowed())
    assert jax.tree.structure(Windowed(window=4)) != jax.tree.structure(Windowed())


def test_the_constructor_validates_and_unflattening_does_not():
    with pytest.raises(ValueError, match="negative"):
        Windowed().replace(rate=-1)
    assert jax.jit(lambda policy: policy.rate * policy.window)(Windowed()) == 1.5


def test_built_in_objects_can_be_made_from_traced_numbers():
    assert jax.jit(lambda c: jb.policies.UCB(c=c))(2.0) == jb.policies.UCB(c=2)
    means = jax.vmap(lambda gap: jb.envs.Bernoulli.from_gap(num_arms=2, gap=gap).mean_losses)(jnp.array([0, 0.5]))
    np.testing.assert_array_equal(means, [[0.5, 0.5], [0.25, 0.75]])


def test_equal_fields_make_equal_objects_also_after_pickling():
    assert pickle.loads(pickle.dumps(EASY)) == EASY
    assert EASY.replace(feedback="full") != EASY
    assert len({jb.policies.UCB(), jb.policies.UCB(c=1.5), jb.policies.UCB(c=2), jb.policies.Exp3()}) == 3


@pytest.mark.parametrize("policy", [jb.policies.UCB(), jb.policies.TsallisINF(), PosteriorGreedy()], ids=repr)
def test_step_learns_under_a_users_own_jit_scan_and_vmap(policy):
    def run(key):
        def round(carry, t):
            state, feedback = carry
            obs = jb.Observation(t=t, feedback=feedback, has_feedback=t > 1)
            state, action = policy.step(state, jax.random.fold_in(key, t), obs)
            loss = jnp.array([1.0, 0.0])[action.arm]
            return (state, jb.BanditFeedback(arm=action.arm, t=t, prob=action.prob, loss=loss)), action.arm

        filler = jb.BanditFeedback(arm=0, t=0, prob=0.0, loss=jnp.nan)
        return lax.scan(round, (policy.init(jb.Spec(num_arms=2), key), filler), jnp.arange(1, 301))[1]

    arms = jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 50))
    assert set(arms.ravel().tolist()) == {0, 1}
    assert arms[:, 100:].mean() > 0.95


def test_a_bare_pair_of_functions_plays_like_the_class():
    def init(spec, key):
        return jnp.zeros(spec.num_arms), jnp.zeros(spec.num_arms)

    def step(state, key, obs):
        arm, weight = obs.feedback.arm, jnp.where(obs.has_feedback, 1, 0)
        losses, pulls = state[0].at[arm].add(weight * obs.feedback.loss), state[1].at[arm].add(weight)
        return (losses, pulls), jb.argmin(key, (losses + 1) / (pulls + 2)).arm

    pair = jb.Policy.from_functions(init, step)
    np.testing.assert_array_equal(*(final(p, TWO_ARMS, horizon=200, runs=50) for p in (pair, PosteriorGreedy())))


def test_feedback_echoes_the_action():
    class Remembering(jb.Policy):
        def init(self, spec, key):
            return jnp.zeros(5)

        def select(self, state, key, obs):
            return state, jb.sample(key, [0.25, 0.75]).replace(memo={"note": 10 * obs.t})

        def update(self, state, fb):
            return jnp.array([fb.arm, fb.loss, fb.prob, fb.t, fb.memo["note"]], float)

    first, second = jb.rollout(Remembering(), TWO_ARMS, horizon=2)
    assert not first.policy_state.any()
    np.testing.assert_array_equal(second.policy_state, [first.action.arm, first.outcome.loss, first.action.prob, 1, 10])


def test_a_state_may_start_from_python_numbers_and_hold_keys():
    class Casual(jb.Policy):
        def init(self, spec, key):
            return {"total": 0, "key": key}

        def select(self, state, key, obs):
            return state, state["total"] > 2.5

        def update(self, state, feedback):
            return {"total": state["total"] + 0.5, "key": jax.random.split(state["key"])[0]}

    for engine in ("lanes", "vmap"):
        assert final(Casual(), TWO_ARMS, "pulls", horizon=10, runs=1, engine=engine).tolist() == [[6, 4]]
