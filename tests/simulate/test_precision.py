import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits import policies
from jaxbandits._engine import blocks
from tests.cli.commands import assert_refused, run
from tests.helpers import assert_mean, assert_same
from tests.search.exact import ETC, regret, two_arms

OPTIONS = {"horizon": 1000, "metrics": ["pseudo_regret"]}


def test_runs_are_added_until_every_cell_is_precise_and_none_is_played_twice(monkeypatch):
    played, start = [], blocks.Block.__init__
    monkeypatch.setattr(blocks.Block, "__init__", lambda *x: played.append(len(x[3])) or start(*x))
    env = two_arms(jb.Sweep("gap", [0.05, 0.1]))
    result = jb.simulate(ETC, env, stderr=0.4, **OPTIONS)
    runs = result.final.sizes["run"]
    assert 0.3 < result.summary()["stderr"].max() <= 0.4
    assert (sum(played), result.warnings) == (2 * runs, [])
    assert_same(result, jb.simulate(ETC, env, runs=runs, **OPTIONS))


def test_first_runs_that_are_all_alike_do_not_end_it():
    assert jb.simulate(ETC, two_arms(0.36), runs=1024, **OPTIONS).summary()["sd"].item() == 0
    values = jb.simulate(ETC, two_arms(0.36), stderr=0.5, **OPTIONS).final["pseudo_regret"]
    assert (values > 100).sum() > 40
    assert_mean(values, regret(0.36))


def test_it_says_when_max_runs_was_too_few():
    with pytest.warns(UserWarning, match=r"did not reach 0.1 within 2,000 runs: it is 0\.7.*max_runs of about"):
        assert jb.simulate(ETC, two_arms(0.1), stderr=0.1, max_runs=2000, **OPTIONS).final.sizes["run"] == 2000
    with pytest.warns(UserWarning, match="uncertain, since of 5,000 runs its variance comes from about"):
        assert jb.simulate(ETC, two_arms(0.3), stderr=1, max_runs=5000, **OPTIONS).warnings


def test_the_command_goes_on_from_the_runs_that_it_has_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = """horizon = 1000
        stderr = 0.5
        metrics = ["pseudo_regret"]
        policies.etc = { type = "ExploreThenCommit", pulls_per_arm = 50 }
        environments.a = { type = "Bernoulli.from_gap", num_arms = 2, gap = 0.1 }"""
    assert "Warning: The standard error of pseudo_regret did not reach 0.5" in run(study, "--max-runs", "1500").stderr
    assert "Warning" not in run(study).stderr
    assert jb.load("results").summary()["stderr"].item() <= 0.5
    assert "nothing is simulated" in run(study, "--stderr", "2").stdout
    assert_refused(run(study, "--shard", "1/2"), "unknown in advance")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stderr": 0}, "stderr must be a positive number"),
        ({"stderr": -1}, "stderr must be a positive number"),
        ({}, "Give runs, or stderr"),
        ({"runs": 5, "max_runs": 9}, "give stderr too"),
        ({"stderr": 1, "runs": 50, "max_runs": 9}, "more than max_runs"),
        ({"stderr": 1, "runs": [4, 5]}, "With stderr, runs must be a whole number"),
        ({"stderr": 1, "max_runs": 1e7, "trace": True}, "The result would hold"),
    ],
)
def test_a_bad_target_is_refused_before_compiling(arguments, message, compilations):
    with pytest.raises((TypeError, ValueError), match=message):
        jb.simulate(policies.UCB(), two_arms(0.1), **OPTIONS, **arguments)
    assert not compilations


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gap", "stderr", "metric", "seeds"),
    [(0.2, 1, "pseudo_regret", 1000), (0.3, 0.3, "pseudo_regret", 400), (0.3, 1, "regret", 400)],
)
def test_intervals_cover_the_exact_regret_though_it_is_rare_and_large(gap, stderr, metric, seeds):
    summaries = (
        jb.simulate(
            ETC, two_arms(gap), horizon=1000, stderr=stderr, seed=seed, metrics=[metric], checkpoints=1
        ).summary()
        for seed in range(seeds)
    )
    coverage = np.mean([abs(x["mean"].item() - regret(gap)) <= 1.96 * x["stderr"].item() for x in summaries])
    print(f"coverage {coverage}")
    assert coverage >= 0.93
