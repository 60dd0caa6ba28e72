import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import jaxbandits as jb
from jaxbandits._cli.cache import keep_compiled_programs
from jaxbandits._cli.catalogue import catalogue
from jaxbandits._cli.run import BUILT_IN_STUDY
from jaxbandits._cli.study_file import read_study
from tests.cli.commands import STUDY, assert_refused, command, contents, run

COMMAND = [sys.executable, "-m", "jaxbandits", "run"]
COINS = '[environments.coins]\ntype = "Bernoulli"\nmean_losses = [0.4, 0.6]\n'
MODULE = """
import jaxbandits as jb

class Stubborn(jb.Policy):
    arm: int

    def select(self, state, key, obs):
        return state, self.arm
"""


def test_a_study_file_gives_what_python_gives():
    outcome = run("\ufeff" + STUDY.replace("\n", "\r\n"))
    assert outcome.exit_code == 0
    assert set(contents()) == {"result.nc", "summary.csv", "pseudo_regret.png", "pseudo_regret-log-time.png"}
    assert contents()["pseudo_regret.png"].startswith(b"\x89PNG")
    policies = {"ucb": jb.policies.UCB(c=2), "exp3": jb.policies.Exp3(eta=jb.schedules.InverseSqrt(scale=0.5))}
    envs = {"easy": jb.envs.Bernoulli(mean_losses=[0.4, 0.6])}
    expected = jb.simulate(policies, envs, horizon=100, runs=20, seed=3, metrics=["pseudo_regret"])
    xr.testing.assert_identical(jb.load("results/result.nc").final, expected.final)
    pd.testing.assert_frame_equal(pd.read_csv("results/summary.csv"), expected.summary())
    assert f"{expected.summary()['mean'][0]:.2f}" in outcome.stdout


def test_the_built_in_study_is_zimmert_and_seldins():
    study = read_study(BUILT_IN_STUDY, catalogue([]), {})
    p, gap = jb.policies, {"num_arms": 8, "gap": 0.125}
    assert (study["horizon"], study["runs"]) == (10_000, 4096)
    assert list(study["env"].values()) == [jb.envs.Bernoulli.from_gap(**gap), jb.envs.Alternating(**gap)]
    assert set(study["policy"].values()) == {
        p.UCB(),
        p.Thompson(),
        p.Exp3(),
        p.TsallisINF(),
        p.TsallisINF(estimator="rv"),
    }


@pytest.mark.slow
def test_the_command_needs_no_arguments():
    subprocess.run(COMMAND, check=True)
    means = pd.read_csv("results/summary.csv").set_index(["policy", "environment", "metric"])["mean"]
    assert means["Tsallis-INF (RV)", "alternating", "pseudo_regret"] == pytest.approx(164.7, abs=6)


def test_the_same_study_completes_what_is_missing_and_more_runs_replace_it():
    run()
    before = contents()
    Path("results/summary.csv").unlink()
    assert "nothing is simulated" in run(STUDY.replace("c = 2", "c = 2.0 # the same")).stdout
    assert contents() == before
    assert run(STUDY, "--runs", "30").exit_code == 0
    assert pd.read_csv("results/summary.csv")["runs"].tolist() == [30, 30]


def test_another_study_is_refused_unless_asked_for():
    run()
    before = contents()
    assert_refused(run(STUDY.replace("0.6", "0.7")), "another study, which differs in: environments")
    assert_refused(run(STUDY, "--seed", "4"), "--overwrite")
    assert_refused(run(STUDY, "--runs", "5"), "15 more runs")
    assert contents() == before
    Path("results/notes.txt").write_text("mine")
    assert run(STUDY.replace("pseudo_regret", "loss"), "--overwrite").exit_code == 0
    assert set(contents()) == {"result.nc", "summary.csv", "loss.png", "loss-log-time.png", "notes.txt"}


@pytest.mark.parametrize("name", ["result.nc", "summary.csv", "pseudo_regret.png"])
def test_a_strangers_file_is_never_overwritten(name):
    Path("results").mkdir()
    Path("results", name).write_text("mine")
    assert_refused(run(), name)
    assert contents() == {name: b"mine"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"UCB"', '"UBC"', "[policies.ucb]: unknown type 'UBC'. Did you mean 'UCB'?"),
        ('"Exp3"', '"EXP3"', "Did you mean 'Exp3'?"),
        ('"Bernoulli"', '"Bernoulli.from_gaps"', "Did you mean 'Bernoulli.from_gap'?"),
        ('"InverseSqrt"', '"InvSqrt"', "eta: unknown type 'InvSqrt'. Did you mean 'InverseSqrt'?"),
        ('"UCB"', '"os.system"', "unknown type 'os.system'"),
        ('"UCB"', '"UCB.__init__"', "unknown type"),
        ('"UCB"', "[1]", "unknown type [1]"),
        ('type = "UCB"', 'typ = "UCB"', "'type' is missing. Did you mean it by 'typ'?"),
        ("mean_losses", "mean_loses", "unknown key 'mean_loses'. Did you mean 'mean_losses'?"),
        ("horizon", "horizn", "unknown key 'horizn'. Did you mean 'horizon'?"),
        ("[policies.ucb]", "[polices.ucb]", "Did you mean 'policies'?"),
        ("[policies.ucb]", "[policies]", "give each policy a table"),
        ("horizon = 1e2", "", "'horizon' is missing"),
        ("c = 2", "seed = 2", "above the first [table]"),
        ("c = 2", 'c = "2"', "c must be"),
        ("1e2", "10.5", "horizon must be a positive whole number, not 10.5"),
        ("runs = 20", "runs = 0", "runs must be a positive whole number"),
        ("0.6", "1.6", "[environments.easy]: mean_losses must be finite and lie in [0, 1], but arm 1"),
        ("0.6", "nan", "has nan"),
        ("0.4, 0.6", "0.4", "at least two arms"),
        ('"Exp3"', '"Hedge"', "For policy 'exp3', environment 'easy': Hedge needs every arm's loss"),
        ('"Bernoulli"', '"Gaussian"', "unbounded"),
        ("pseudo_regret", "pseudo-regret", "Did you mean 'pseudo_regret'?"),
        ("runs = 20", "runs = ", "is not valid TOML"),
        ("policies.ucb", 'policies."\\u001b[2J"', "control character"),
    ],
)
def test_a_bad_study_gets_one_message_and_writes_nothing(old, new, message):
    assert_refused(run(STUDY.replace(old, new)), message)
    assert not Path("results").exists()


def test_bad_paths_and_options_are_refused():
    assert_refused(command("run", "absent.toml"), "absent.toml: No such file")
    assert_refused(run(STUDY, "--out", "study.toml/inside"), "must go in a folder")
    assert_refused(run(STUDY, "--import", "absent"), "No module named 'absent'")
    assert_refused(run(STUDY, "--engine", "fast"), "Unknown engine 'fast'")


def test_a_table_is_found_beside_the_study_file():
    Path("work").mkdir()
    Path("work/losses.csv").write_text("a,b\n" + "0,0.5\n" * 100)
    table = STUDY.replace('"Bernoulli"', '"LossTable.from_csv"').replace(
        "mean_losses = [0.4, 0.6]", "path = 'losses.csv'"
    )
    Path("work/study.toml").write_text(table)
    assert command("run", "work/study.toml").exit_code == 0
    assert jb.load("results").setup["environments"]["easy"]["losses"][99] == [0, 0.5]
    assert_refused(command("run", "work/study.toml", "--horizon", "101"), "has only 100 rounds")


def test_a_users_classes_come_in_by_import():
    Path("my_own_policies.py").write_text(MODULE)
    study = STUDY.replace('"UCB"', '"Stubborn"').replace("c = 2", "arm = 1")
    assert_refused(run(study), "needs --import MODULE")
    assert_refused(run(study.replace("arm = 1", "arm = 2"), "--import", "my_own_policies"), "In run 0, round 1")
    assert run(study, "--import", "my_own_policies.py").exit_code == 0
    assert pd.read_csv("results/summary.csv")["mean"][0] == pytest.approx(20)
    assert "Stubborn" in command("list", "--import", "my_own_policies").stdout


def test_an_imported_class_hides_a_built_in_one_but_not_another_import():
    for name in ("first_own", "second_own"):
        Path(f"{name}.py").write_text(MODULE.replace("Stubborn", "Greedy"))
    assert catalogue(["first_own"])["policy"]["Greedy"].__module__ == "first_own"
    assert_refused(command("list", "--import", "first_own", "--import", "second_own"), "so has another import")


def test_labels_stay_text():
    outcome = run(STUDY.replace(".ucb", '."=SUM(A1)"').replace(".exp3", '."[red]$x_1^"').replace(".easy", '."../x"'))
    assert "[red]$x_1^" in outcome.stdout
    assert pd.read_csv("results/summary.csv")["policy"].tolist() == ["'=SUM(A1)", "[red]$x_1^"]
    assert {path.name for path in Path().iterdir()} == {"results", "study.toml"}


def test_list_names_everything_that_a_study_can_use():
    listed = {line.split()[0] for line in command("list").stdout.splitlines() if line.strip()}
    assert listed >= {*jb.policies.__all__, "Bernoulli.from_gap", "LossTable.from_csv", "PowerLaw", "mixture_regret"}


def test_a_study_file_nests_wrappers_and_asks_for_a_trace():
    study = """
    horizon = 20
    runs = 3
    trace = true
    metrics = ["regret", { type = "SwitchingRegret", switches = 2 }]
    environments.corrupted = { type = "Corrupted", budget = 4, env = { type = "Bernoulli", mean_losses = [0.4, 0.6] } }
    policies.doubling = { type = "Doubling", policy = { type = "MOSS", horizon = 1 } }
    """
    assert run(study).exit_code == 0
    expected = jb.simulate(
        {"doubling": jb.policies.Doubling(jb.policies.MOSS(horizon=1))},
        {"corrupted": jb.envs.Corrupted(jb.envs.Bernoulli(mean_losses=[0.4, 0.6]), budget=4)},
        **{"horizon": 20, "runs": 3, "trace": True, "metrics": ["regret", jb.metrics.SwitchingRegret(switches=2)]},
    )
    xr.testing.assert_identical(jb.load("results").final, expected.final)
    xr.testing.assert_identical(jb.load("results").trace, expected.trace)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["lanes", "vmap"])
def test_a_second_run_of_the_command_compiles_nothing(tmp_path, engine):
    def kept_after_a_run():
        command = *COMMAND, "study.toml", "--dry-run", "--engine", engine
        subprocess.run(command, env=env, check=True, capture_output=True)
        return {x: x.stat().st_ino for x in (tmp_path / "cache" / "jaxbandits").glob(pattern)}

    Path("study.toml").write_text('horizon = 5\nruns = 2\n[policies.a]\ntype = "Uniform"\n' + COINS)
    env = {name: x for name, x in os.environ.items() if "_CACHE_" not in name}
    env["XDG_CACHE_HOME"], pattern = str(tmp_path / "cache"), "kernels/*" if engine == "lanes" else "*-cache"
    first = kept_after_a_run()
    assert len(first) == 2  # One starts a block, and one advances it.
    assert kept_after_a_run() == first


def test_the_command_needs_no_cache_and_leaves_the_users_own_alone(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path / "file")})
    keep_compiled_programs()
    assert "JAX_COMPILATION_CACHE_DIR" not in os.environ
    os.environ.update({"XDG_CACHE_HOME": str(tmp_path), "JAX_COMPILATION_CACHE_DIR": "mine"})
    keep_compiled_programs()
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == "mine"
    assert not (tmp_path / "jaxbandits").exists()
