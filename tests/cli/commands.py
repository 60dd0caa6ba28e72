"""Runs the command within the test's own process."""

from pathlib import Path

from typer.testing import CliRunner

from jaxbandits._cli import app

STUDY = """
horizon = 1e2
runs = 20
seed = 3
metrics = ["pseudo_regret"]

[environments.easy]
type = "Bernoulli"
mean_losses = [0.4, 0.6]

[policies.ucb]
type = "UCB"
c = 2

[policies.exp3]
type = "Exp3"
eta = { type = "InverseSqrt", scale = 0.5 }
"""


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def run(study=STUDY, *arguments):
    Path("study.toml").write_text(study, encoding="utf-8")
    return command("run", "study.toml", *arguments)


def contents(folder="results"):
    return {str(x.relative_to(folder)): x.read_bytes() for x in Path(folder).rglob("*") if x.is_file()}


def assert_refused(outcome, message):
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1
