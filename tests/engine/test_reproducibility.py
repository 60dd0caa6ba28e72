import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import jaxbandits as jb
from jaxbandits._engine.streams import Stream, Streams, origins
from jaxbandits.policies import UCB, Exp3, Hedge, Thompson, TsallisINF
from tests.games import StateBits
from tests.helpers import EASY, TWO_ARMS, Always, Uniform, final
from tests.user_policy import PosteriorGreedy

slow = pytest.mark.slow
POLICIES = {"ucb": UCB(), "exp3": Exp3(), "rv": TsallisINF(estimator="rv"), "thompson": Thompson()}


@pytest.mark.parametrize("num_arms", [8, 100])
@pytest.mark.parametrize("name", [x if x == "rv" else pytest.param(x, marks=slow) for x in POLICIES])
def test_run_4711_alone_equals_run_4711_of_many(name, num_arms):
    env = jb.envs.Bernoulli.from_gap(num_arms=num_arms, gap=0.1)
    options = {"horizon": 130, "checkpoints": 1, "metrics": ["regret", "pseudo_regret", "pulls", StateBits()]}
    many = jb.simulate(POLICIES[name], env, runs=4800, **options).final
    xr.testing.assert_equal(jb.simulate(POLICIES[name], env, runs=[4711], **options).final, many.sel(run=[4711]))


def test_threads_and_the_order_of_runs_change_nothing():
    one, two = (jb.simulate(TsallisINF(), EASY, horizon=200, runs=1000, threads=n) for n in (1, 3))
    xr.testing.assert_equal(one.final, two.final)
    xr.testing.assert_equal(one.curves, two.curves)
    chosen = [999, 3, 512]
    xr.testing.assert_equal(jb.simulate(TsallisINF(), EASY, horizon=200, runs=chosen).final, one.final.sel(run=chosen))


def test_a_short_run_is_a_prefix_of_a_long_one_whatever_the_checkpoints():
    short = jb.simulate(TsallisINF(), EASY, horizon=70_000, runs=[5], checkpoints=1000).final
    long = jb.simulate(TsallisINF(), EASY, horizon=90_000, runs=[5], checkpoints=[70_000]).curves
    for name in short:
        np.testing.assert_array_equal(short[name].sel(run=5), long[name].sel(round=70_000, statistic="mean"))


@pytest.mark.parametrize("engine", ["lanes", "vmap"])
@pytest.mark.parametrize(
    "policy",
    [TsallisINF(estimator="rv"), *(pytest.param(x, marks=slow) for x in (Exp3(), TsallisINF(), Hedge(), UCB(sigma=1)))],
    ids=repr,
)
def test_asking_for_more_metrics_never_changes_a_run(policy, engine):
    env = jb.envs.Gaussian(mean_losses=np.arange(5) / 9) if isinstance(policy, UCB) else EASY.replace(feedback="full")
    more = ["regret", "pseudo_regret", "mixture_regret", "path_regret", "dynamic_regret", "loss", "pulls"]
    lean, full = (
        jb.simulate(policy, env, horizon=300, runs=256, metrics=[StateBits(), *extra], engine=engine).final["state"]
        for extra in ([], more)
    )
    np.testing.assert_array_equal(lean, full)


def test_policies_face_the_same_losses():
    policies = {"first": Always(arm=0), "last": Always(arm=7), "uniform": Uniform()}
    result = jb.simulate(policies, EASY, horizon=100, runs=300, metrics=["loss", "regret"]).final
    best = (result["loss"] - result["regret"]).values
    assert (best == best[0]).all()
    assert best[0].std() > 1


def test_every_run_and_seed_has_its_own_actions():
    class Digest(jb.Metric):
        name = "digest"
        dims = ("word",)

        def init(self, turn):
            return jnp.zeros(2, jnp.uint32)

        def update(self, state, turn):
            return state * jnp.uint32([1_000_003, 999_331]) + turn.action.arm.astype(jnp.uint32)

    env = jb.envs.Bernoulli.from_gap(num_arms=10, gap=0)
    seeds = [0, 1, 2**32, 2**64 - 1]
    runs = [jb.simulate(Uniform(), env, horizon=64, runs=4096, seed=s, metrics=[Digest()]).final for s in seeds]
    assert len(np.unique(np.concatenate([x["digest"] for x in runs]), axis=0)) == 4096 * len(seeds)


def test_neighbouring_runs_rounds_and_streams_are_independent():
    def draw(stream):
        def one(run, t):
            return jax.random.uniform(Streams(jnp.asarray(origins(0)), run).key(stream, t))

        return np.asarray(jax.vmap(jax.vmap(one, (None, 0)), (0, None))(jnp.arange(600), jnp.arange(600)))

    u, v = draw(Stream.POLICY), draw(Stream.COMMIT)
    for a, b in [(u[1:], u[:-1]), (u[:, 1:], u[:, :-1]), (u[1:, :-1], u[:-1, 1:]), (u, u.T[::-1]), (u, v)]:
        counts = np.histogram2d(a.ravel(), b.ravel(), 16, [(0, 1)] * 2)[0]
        assert stats.chisquare(counts.ravel()).pvalue > 1e-4


def test_new_numbers_compile_nothing(compilations):
    def study(seed, mean, rate, horizon, runs):
        policies = {
            "ucb": UCB(c=rate),
            "exp3": Exp3(eta=rate),
            "tuned": Exp3(horizon=horizon),
            "scheduled": TsallisINF(eta=jb.schedules.InverseSqrt(scale=rate)),
            "user": PosteriorGreedy(prior=rate),
        }
        env = jb.envs.Bernoulli(mean_losses=[mean, 0.5, 0.9])
        return jb.simulate(policies, env, horizon=horizon, runs=runs, seed=seed).final["pseudo_regret"].mean()

    first = study(0, 0.25, 0.5, 10, 3)
    assert compilations
    compilations.clear()
    assert study(2**40, 0, 1, 5000, 700) != first
    assert study(1, np.float32(0.1), np.float64(2), 1e2, [9]) != first
    assert not compilations


def test_the_kernel_serves_any_number_of_arms():
    for num_arms in (2, 33, 100_000):
        env = jb.envs.Bernoulli.from_gap(num_arms=num_arms, gap=0.1)
        result = jb.simulate(UCB(), env, horizon=2, runs=1, metrics=["pulls"])
        assert (result.provenance["engines"], result.provenance["fallbacks"]) == (["lanes"], [])
        assert np.sort(result.final["pulls"][0])[-2:].tolist() == [1, 1]


def test_the_users_random_settings_change_nothing():
    class Fresh(Uniform):
        pass

    with jax.threefry_partitionable(False), jax.default_prng_impl("rbg"):
        changed = [final(Fresh(), TWO_ARMS, "loss", horizon=50, runs=9, engine=x) for x in ("lanes", "vmap")]
    np.testing.assert_array_equal(changed, [final(Uniform(), TWO_ARMS, "loss", horizon=50, runs=9)] * 2)


def test_the_users_random_settings_change_no_instance_that_rollout_draws():
    def means():
        return next(jb.rollout(Uniform(), jb.envs.GaussianPrior(num_arms=2), horizon=1)).round.mean_losses

    with jax.threefry_partitionable(False), jax.default_prng_impl("rbg"):
        changed = means()
    np.testing.assert_array_equal(changed, means())
