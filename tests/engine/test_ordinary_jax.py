"""Code as researchers write it stays in the kernel, and whatever cannot is told once."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxbandits as jb
from tests.helpers import EASY, TWO_ARMS, Always, assert_mean, assert_same, final, playing


class Thompson(jb.Policy):
    def init(self, spec, key):
        return jnp.ones((2, spec.num_arms))

    def select(self, counts, key, obs):
        return counts, jnp.argmin(jax.random.beta(key, *counts))

    def update(self, counts, feedback):
        return counts.at[:, feedback.arm].add(jnp.array([feedback.loss, 1 - feedback.loss]))


class LinearThompson(jb.Policy):
    """At first the covariance has equal eigenvalues, so rounding alone picks its eigenvectors."""

    method: str = "svd"

    def init(self, spec, key):
        return jnp.eye(4), jnp.zeros(4)

    def select(self, state, key, obs):
        covariance = jnp.linalg.pinv(state[0])
        theta = jax.random.multivariate_normal(key, covariance @ state[1], covariance, method=self.method)
        return state, jnp.argmin(FEATURES @ theta)

    def update(self, state, feedback):
        x = jnp.asarray(FEATURES)[feedback.arm]
        return state[0] + jnp.outer(x, x), state[1] + feedback.loss * x


FEATURES = np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32)


@pytest.mark.parametrize(
    "policy", [Thompson(), LinearThompson(), LinearThompson(method="eigh")], ids=["beta", "svd", "eigh"]
)
def test_the_kernel_plays_it_and_rollout_replays_a_run(policy):
    result = jb.simulate(policy, EASY, horizon=40, runs=3, seed=5, trace=True)
    assert (result.provenance["engines"], result.provenance["fallbacks"]) == (["lanes"], [])
    arms = [int(turn.action.arm) for turn in jb.rollout(policy, EASY, horizon=40, seed=5, run=2)]
    assert arms == result.trace["action"].values[2].tolist()
    assert len(set(arms)) > 2


def test_plain_thompson_sampling_has_the_exact_regret():
    regrets = final(Thompson(), TWO_ARMS, horizon=30, runs=20_000)
    built_in = final(jb.policies.Thompson(), TWO_ARMS, horizon=30, runs=200_000)
    assert_mean(regrets, built_in.mean(), built_in.std() / np.sqrt(len(built_in)))


@pytest.mark.contracts
def test_other_signs_of_eigenvectors_do_not_fail_the_contract_checks(capsys):
    jb.testing.check_policy(LinearThompson(), EASY, horizon=20)
    assert 'the kernel, "lanes"' in capsys.readouterr().out


class Spectral(jb.Environment):
    """Its means come from a Fourier transform, for which the kernel has no rule."""

    scale: float = 0.25
    num_arms = 3

    def init(self, key):
        return self.scale * abs(jnp.fft.fft(jax.random.uniform(key, (3,))))

    def commit(self, means, key, t):
        return means, jb.Round(losses=jax.random.bernoulli(key, means), mean_losses=means)


def test_what_only_init_uses_does_not_cost_the_rounds_their_kernel():
    def play(scale, **options):
        return jb.simulate(Always(), Spectral(scale=scale), horizon=20, **{"runs": 70} | options)

    swept, alone = play(jb.Sweep("scale", [0.1, 0.25])), play(0.25, runs=[41])
    assert (swept.provenance["engines"], swept.provenance["fallbacks"]) == (["lanes"], [])
    regrets = swept.final["pseudo_regret"].values[1]
    assert len(set(regrets)) == 70
    assert alone.final["pseudo_regret"].item() == regrets[41]
    np.testing.assert_allclose(regrets, play(0.25, engine="vmap").final["pseudo_regret"], atol=1e-5)


def calling(key, t):
    return jax.pure_callback(lambda t: t % 2, jax.ShapeDtypeStruct((), jnp.int32), t, vmap_method="sequential")


CALLING = f"pure_callback, at test_ordinary_jax.py:{calling.__code__.co_firstlineno + 1} in calling"


def test_a_fallback_is_told_once_with_its_line_and_stays_in_the_result(tmp_path):
    policies, horizons = {"mine": playing(calling), "theirs": Always()}, jb.Sweep("T", [3, 4])
    with pytest.warns(UserWarning, match=f'{CALLING}.*"vmap" plays Mine on Bernoulli') as told:
        result = jb.simulate(policies, {"a": TWO_ARMS, "b": TWO_ARMS}, horizon=horizons, runs=2, directory=tmp_path)
    assert [x.filename for x in told] == [__file__]
    for text in (str(result), str(jb.load(tmp_path)), result._repr_html_()):
        assert text.count(CALLING) == 1


def test_so_it_is_in_a_search_of_many_studies():
    class Mine(jb.Policy):
        c: float = 1.0

        def select(self, state, key, obs):
            return state, calling(key, obs.t)

    with pytest.warns(UserWarning, match=CALLING) as told:
        jb.tune(lambda c: Mine(c=c), TWO_ARMS, bounds={"c": (0, 1)}, horizon=2, runs=2, steps=3)
    assert len(told) == 1


@pytest.mark.filterwarnings("error")
def test_nothing_is_told_if_vmap_was_asked_for():
    assert "vmap" not in str(jb.simulate(playing(calling), TWO_ARMS, horizon=2, runs=2, engine="vmap"))


def test_a_large_decomposition_goes_to_lapack_unless_the_kernel_is_asked_for():
    policy = playing(lambda key, t: jnp.linalg.svdvals(jax.random.normal(key, (25, 25)))[0].astype(int) % 2)
    with pytest.warns(UserWarning, match=r"decomposing the large matrix \(25, 25\)"):
        mapped = jb.simulate(policy, TWO_ARMS, horizon=3, runs=4)
    assert_same(jb.simulate(policy, TWO_ARMS, horizon=3, runs=4, engine="lanes"), mapped)


class Tiring(jb.Environment):
    """The last arm tires when it is played. Both branches write its entry."""

    num_arms = 4

    def init(self, key):
        return jnp.array([0.0, 0.0, 0.0, -3.0])

    def commit(self, logits, key, t):
        logits = lax.cond(t > 1, lambda x: x.at[3].add(0.01), lambda x: x.at[3].add(-0.01), logits)
        return logits, jb.Round(losses=jax.nn.sigmoid(logits), mean_losses=jax.nn.sigmoid(logits))


def test_an_arm_that_tires_in_either_branch_loses_the_sum_of_its_sigmoids():
    result = jb.simulate(Always(arm=3), Tiring(), horizon=1000, runs=2, metrics=["loss", "regret"], checkpoints=1)
    np.testing.assert_allclose(result.final["loss"], (1 / (1 + np.exp(3.02 - 0.01 * np.arange(1, 1001)))).sum(), 1e-4)


@pytest.mark.parametrize("engine", ["lanes", "vmap"])
def test_a_loop_within_one_that_never_starts_is_never_run(engine):
    class Mine(jb.Policy):
        rate: float = 0.0

        def select(self, state, key, obs):
            def climb(top):
                return lax.while_loop(lambda x: x < top, lambda x: x + self.rate, 0.0)

            def more(total):
                return total + lax.map(climb, jnp.arange(1.0, 4.0)).sum()

            return state, lax.while_loop(lambda total: total < self.rate * obs.t, more, 0.0).astype(int) % 2

    assert not final(Mine(), TWO_ARMS, horizon=9, runs=2, engine=engine).any()
