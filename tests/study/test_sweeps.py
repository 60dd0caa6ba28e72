import re

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings, strategies as st
from scipy import stats

import jaxbandits as jb
from jaxbandits import Sweep
from jaxbandits._work.reading import device_moments, host_moments
from jaxbandits.envs import Bernoulli, LossTable
from jaxbandits.policies import UCB, Exp3, ExploreThenCommit, TsallisINF
from tests.games import StateBits
from tests.helpers import TWO_ARMS, Always, Uniform, assert_mean, assert_same, final

slow = pytest.mark.slow
MAKERS = {
    "exp3": lambda x: Exp3(eta=jb.schedules.PowerLaw(scale=x, decay=x)),
    "ucb": lambda x: UCB(c=x),
    "tsallis": lambda x: TsallisINF(eta=jb.schedules.InverseSqrt(scale=x), estimator="rv"),
}


def part(result, **labels):
    datasets = {name: getattr(result, name) for name in ("final", "curves", "run_curves", "trace")}
    chosen = {name: x.sel(labels, drop=True).drop_vars("seed", errors="ignore") for name, x in datasets.items() if x}
    return jb.Result(**chosen, setup={}, provenance={})


@pytest.mark.parametrize(
    ("name", "num_arms"),
    [("exp3", 3), ("ucb", 40), *(pytest.param(x, k, marks=slow) for x in MAKERS for k in (8, 100))],
)
def test_a_swept_cell_equals_the_cell_alone_and_compiles_at_most_once_more(name, num_arms, compilations):
    def play(rate, gap):
        env = Bernoulli.from_gap(num_arms=num_arms, gap=gap)
        return jb.simulate(MAKERS[name](rate), env, horizon=200, runs=70, metrics=["regret", "pulls", StateBits()])

    rates, gaps = [0.3, 0.5, 0.7], [0.1, 0.37]
    alone = {(rate, gap): play(rate, gap) for rate in rates for gap in gaps}
    compilations.clear()
    swept = play(Sweep("rate", rates), Sweep("gap", gaps))
    assert len(compilations) <= 4 * (num_arms > 16)  # Long means were shared, and now each run has its own.
    assert swept.final["pulls"].dims == ("rate", "gap", "run", "arm")
    for (rate, gap), expected in alone.items():
        assert_same(part(swept, rate=rate, gap=gap), expected)


def test_static_values_compile_once_each_and_horizons_once_in_all(compilations):
    class Fresh(Always):
        pass

    env = Bernoulli.from_gap(num_arms=Sweep("K", [2, 3]), gap=Sweep("gap", [0.25, 0.5]))
    result = jb.simulate(Fresh(arm=1), env, horizon=Sweep("T", [40, 8, 16]), runs=3)
    assert len(compilations) == 2 * 4  # Each program starts a block and advances it, and so does its plain build.
    expected = (result.final["gap"] * result.final["T"]).broadcast_like(result.final["pseudo_regret"])
    np.testing.assert_array_equal(result.final["pseudo_regret"], expected)
    np.testing.assert_array_equal(result.final["pulls"].sel(gap=0.5, T=8, run=0), [[0, 8, np.nan], [0, 8, 0]])


@pytest.mark.parametrize("independent", [False, True])
def test_each_horizon_has_what_it_has_alone_and_nothing_after(independent):
    options = {"runs": 5, "run_curves": True, "trace": True, "checkpoints": [2, 6, 9], "metrics": ["loss"]}
    policies = {"plain": Exp3(eta=0.5), "tuned": Exp3(eta=Sweep("T", [0.1, 0.2, 0.3]))}
    swept = jb.simulate(policies, TWO_ARMS, horizon=Sweep("T", [7, 12, 2], independent=independent), **options)
    for horizon, eta in [(7, 0.1), (12, 0.2), (2, 0.3)]:
        seed = int(swept.final["seed"].sel(T=horizon)) if independent else 0
        own = options | {"checkpoints": [x for x in options["checkpoints"] if x <= horizon], "seed": seed}
        alone = jb.simulate(policies | {"tuned": Exp3(eta=eta)}, TWO_ARMS, horizon=horizon, **own)
        cell = part(swept, T=horizon)
        xr.testing.assert_identical(cell.final, alone.final)
        for name in ("curves", "run_curves", "trace"):
            xr.testing.assert_allclose(getattr(cell, name).sel(round=slice(horizon)), getattr(alone, name), rtol=1e-12)
            later = getattr(cell, name).sel(round=slice(horizon + 1, None))
            assert all((x == -1).all() if key == "action" else x.isnull().all() for key, x in later.items())


@settings(max_examples=15)
@given(st.lists(st.sampled_from([None, "a", "b"]), min_size=4, max_size=4), st.integers(1, 300))
def test_every_cell_of_any_grid_has_its_own_values(names, runs):
    choices = [0, 1], [1, 0], [0.25, 0.5], [4, 2]
    one, other, mean, horizon = (
        values[0] if name is None else Sweep(name, dict(enumerate(values)))
        for name, values in zip(names, choices, strict=True)
    )
    policies, envs = {"one": Always(arm=one), "other": Always(arm=other)}, {"x": Bernoulli(mean_losses=[0, mean])}
    result = jb.simulate(policies, envs, horizon=horizon, runs=runs)
    for row in result.summary().query("metric == 'pseudo_regret'").to_dict("records"):
        one, other, mean, horizon = (values[row.get(name, 0)] for name, values in zip(names, choices, strict=True))
        expected = (one if row["policy"] == "one" else other) * mean * horizon
        assert (row["mean"], row["runs"]) == (expected, runs)
        labels = {dim: row[dim] for dim in result.final["regret"].dims[:-1]}
        assert result.curves["pseudo_regret"].sel(labels).sel(round=horizon, statistic="mean") == expected


@pytest.mark.parametrize("rounds", [30, 3000])
def test_tables_can_be_swept_whether_or_not_they_share_a_block(rounds):
    tables = np.random.default_rng(0).integers(0, 2, (3, rounds, 2))
    losses = final(Always(arm=1), LossTable(losses=Sweep("table", tables)), "loss", horizon=rounds, runs=2)
    np.testing.assert_array_equal(losses[:, 1], tables[:, :, 1].sum(axis=1))


def test_labels_are_a_dicts_keys_or_the_values_or_numbers():
    def labels(env, policy=None):
        return jb.simulate(policy or Always(), env, horizon=1, runs=1).final["x"].values.tolist()

    assert labels(Bernoulli(mean_losses=Sweep("x", np.full((3, 2), 0.5)))) == [0, 1, 2]
    assert labels(Sweep("x", {"b": TWO_ARMS, "a": TWO_ARMS}), Always(arm=Sweep("x", [1, 0]))) == ["b", "a"]
    assert labels(Bernoulli(mean_losses=[0, Sweep("x", [0.5, 0.25])]), Always(arm=Sweep("x", [1, 0]))) == [0.5, 0.25]


@pytest.mark.values
def test_independent_instances_average_to_the_exact_value_with_an_honest_error():
    pulls, horizon, gap = 5, 100, 0.25
    best, worse = (stats.binom.pmf(np.arange(pulls + 1), pulls, mean) for mean in (0.375, 0.625))
    joint = np.outer(best, worse)
    wrong = np.tril(joint, -1).sum() + np.trace(joint) / 2
    exact, sd = gap * (pulls + (horizon - 2 * pulls) * wrong), gap * (horizon - 2 * pulls) * np.sqrt(wrong - wrong**2)

    def play(independent):
        env = Bernoulli.from_gap(num_arms=2, gap=Sweep("instance", [gap] * 4096, independent=independent))
        return jb.simulate(
            ExploreThenCommit(pulls_per_arm=pulls), env, horizon=horizon, runs=2, metrics=["pseudo_regret"]
        )

    result = play(True)
    (row,) = result.averaged().summary().itertuples()
    assert_mean(result.final["pseudo_regret"], exact)
    assert row.mean == pytest.approx(exact, abs=4 * row.stderr)
    assert row.stderr == pytest.approx(sd / np.sqrt(8192), rel=0.05)
    last = result.averaged("instance").curves["pseudo_regret"].sel(round=horizon)
    np.testing.assert_allclose(last, [row.mean, row.sd, row.stderr], rtol=1e-12)
    shared = play(False)
    assert (shared.final["pseudo_regret"].std("instance") == 0).all()
    with pytest.raises(ValueError, match="'instance' share their random numbers"):
        shared.averaged("instance")


def test_independent_values_stay_paired_across_policies_and_other_sweeps():
    env = Bernoulli(mean_losses=[Sweep("i", [0.5] * 20, independent=True), Sweep("other", [0.1, 0.9])])
    losses = final({"a": Always(), "b": Always()}, env, "loss", horizon=500, runs=3)
    assert (losses == losses[:1, :, :1]).all()
    assert len(np.unique(losses[0, :, 0], axis=0)) == 20


def test_a_fault_names_its_cell_and_a_seed_that_replays_it():
    class Unlucky(Uniform):
        odds: float

        def select(self, state, key, obs):
            return state, jnp.where(jb.sample(key, jnp.array([1, self.odds])).arm == 0, 0, 2)

    with pytest.raises(ValueError, match="For odds 0.01: In run") as caught:
        jb.simulate(Unlucky(odds=Sweep("odds", [0, 0.01], independent=True)), TWO_ARMS, horizon=500, runs=3)
    horizon, seed, run = map(int, re.search(r"horizon=(\d+), seed=(\d+), run=(\d+)", str(caught.value)).groups())
    with pytest.raises(ValueError, match=f"In run {run}, round {horizon}"):
        jb.simulate(Unlucky(odds=0.01), TWO_ARMS, horizon=500, runs=[run], seed=seed)


def test_huge_curves_of_pulls_are_kept_only_on_request():
    env = Bernoulli.from_gap(num_arms=500, gap=Sweep("gap", np.linspace(0, 1, 400)))
    result = jb.simulate(Always(), env, horizon=100, runs=1)
    assert (list(result.curves), result.final["pulls"].shape) == (["regret", "pseudo_regret"], (400, 1, 500))
    with pytest.raises(ValueError, match="too large to keep unasked"):
        result.plot("pulls")


@pytest.mark.values
@pytest.mark.parametrize("moments", [host_moments, device_moments])
@pytest.mark.parametrize(("first", "cells", "runs"), [(3, 1, 50), (5, 3, 19), (0, 21, 3)])
def test_each_cells_moments_are_those_of_float64(moments, first, cells, runs):
    values = 1e4 + np.random.default_rng(0).random((4, 2, 64), np.float32)
    mean, squares = moments(jnp.asarray(values), np.array([1, 3]), first, cells, runs)
    for cell in range(cells):
        own = values[[1, 3], :, first + cell * runs :][..., :runs].astype(float)
        np.testing.assert_allclose([mean[cell], squares[cell]], [own.mean(-1), runs * own.var(-1)], rtol=1e-12)
