"""Reading, drawing and storing a result that has sweeps."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from markdown_it import MarkdownIt

import jaxbandits as jb
from jaxbandits import Sweep
from tests.helpers import TWO_ARMS, Always, assert_same

LABELS = ["=SUM(A1)", "$x_1^", "50% & up", "[red]", "../x", "a|b *c* _d_ <e> `f`", r"\input{x} #1 ~"]


@pytest.fixture(scope="module")
def result():
    env = jb.envs.Bernoulli.from_gap(num_arms=Sweep("K", [2, 3]), gap=Sweep("gap", [0.5, 0.125, 0.25]))
    policies = {
        "uniform": jb.policies.Uniform(),
        "etc": jb.policies.ExploreThenCommit(pulls_per_arm=Sweep("K", [4, 3])),
    }
    return jb.simulate(policies, env, horizon=40, runs=30, metrics=["pseudo_regret"])


@pytest.fixture(scope="module")
def labelled():
    return jb.simulate(Sweep("kind", dict.fromkeys(LABELS, Always(arm=1))), TWO_ARMS, horizon=10, runs=4)


def test_two_sweeps_make_rows_and_columns_of_panels(result):
    axes = result.plot().axes
    assert [axis.get_title() for axis in axes[2:4]] == ["K 2, gap 0.25", "K 3, gap 0.5"]
    assert axes[3].get_subplotspec().get_geometry() == (2, 3, 3, 3)
    assert [len(axis.lines) for axis in result.sel(K=3).plot(lines="gap").axes] == [3, 3]


def test_final_regret_is_drawn_against_the_sorted_values(result):
    axis = result.plot_sweep("gap", log_x=True).axes[1]
    means = result.final["pseudo_regret"].sel(policy="etc", K=3).mean("run").sortby("gap")
    np.testing.assert_allclose(axis.lines[1].get_xydata(), np.c_[means["gap"], means])
    assert (axis.get_xlabel(), axis.get_ylabel(), axis.get_xscale()) == ("gap", "Final pseudo-regret", "log")


def test_a_stored_sweep_comes_back_whole_and_gets_each_cells_bound(result, tmp_path):
    result.save(tmp_path / "r.nc")
    loaded = jb.load(tmp_path / "r.nc")
    assert_same(loaded, result)
    with xr.open_datatree(tmp_path / "r.nc") as tree:
        assert tree["curves/pseudo_regret"].dims == ("policy", "K", "gap", "round", "statistic")
    policy, env = jb.policies.ExploreThenCommit(pulls_per_arm=4), jb.envs.Bernoulli.from_gap(num_arms=2, gap=0.25)
    alone = jb.simulate(policy, env, horizon=40, runs=30, metrics=["pseudo_regret"]).plot(bounds=True).axes[0]
    assert len(alone.lines) > 1
    for source in (result, loaded):
        axis = source.sel(policy="etc", K=2, gap=0.25).plot(bounds=True).axes[0]
        np.testing.assert_equal([x.get_ydata() for x in axis.lines], [x.get_ydata() for x in alone.lines])


def test_a_part_is_never_taken_for_the_whole(result, tmp_path):
    result.save(tmp_path / "r.nc")
    with pytest.raises(ValueError, match="differs in: selected"):
        result.sel(gap=[0.5]).save(tmp_path / "r.nc")
    with pytest.raises(ValueError, match="There is no gap 0.3"):
        result.sel(gap=0.3)


def test_an_average_counts_each_instance_once_and_keeps_the_pairing():
    means = np.random.default_rng(0).random((50, 2))
    env = jb.envs.Bernoulli(mean_losses=Sweep("instance", means, independent=True))
    average = jb.simulate({"a": Always(arm=0), "b": Always(arm=1)}, env, horizon=10, runs=3).averaged()
    excess = 10 * (means[:, 1] - means[:, 0])
    row = average.differences().set_index("metric").loc["pseudo_regret"]
    np.testing.assert_allclose([row["mean"], row["stderr"]], [excess.mean(), excess.std(ddof=1) / 50**0.5], rtol=1e-5)
    assert average.curves["pulls"].sel(policy="b", round=10, statistic="mean").values.tolist() == [0, 10]
    assert "Mean of 50 values of instance" in " ".join(average.plot().legends[0].texts[-1].get_text().split())


def test_labels_stay_text_in_csv_markdown_and_figures(labelled):
    assert pd.read_csv(io.StringIO(labelled.table("csv")))["kind"][::2].tolist() == ["'=SUM(A1)", *LABELS[1:]]
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(labelled.table("markdown"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert ["".join(child.content for child in cell) for cell in cells[6::12]] == LABELS
    for figure in (labelled.plot(), labelled.plot_sweep()):
        figure.savefig(io.BytesIO())


def test_labels_stay_text_in_latex(labelled):
    firsts = [line.split(" & ")[0] for line in labelled.table("latex").splitlines()[4:-2:2]]
    assert firsts[:5] == ["=SUM(A1)", r"\$x\_1\textasciicircum{}", r"50\% \& up", "{[}red{]}", "../x"]
    assert firsts[6] == r"\textbackslash{}input\{x\} \#1 \textasciitilde{}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_the_table(labelled, tmp_path):
    source = "\\documentclass{article}\\begin{document}\n" + labelled.table("latex") + "\\end{document}\n"
    (tmp_path / "table.tex").write_text(source)
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "table.tex"], cwd=tmp_path, check=True)
