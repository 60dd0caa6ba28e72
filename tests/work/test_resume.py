"""A study in a folder goes on from its saved work, and gives what an unbroken one gives."""

import errno
import io
import os
import shutil

import filelock
import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import jaxbandits as jb
from jaxbandits._engine import blocks, plan, program
from jaxbandits._work import autosave, checkpoint, progress
from jaxbandits._work.packing import pack, unpack
from tests.helpers import TWO_ARMS, assert_same

# A stack keeps a key in its state.
ENV = jb.envs.Stack(jb.envs.Bernoulli(mean_losses=[0.5, jb.Sweep("mean_loss", [0.3, 0.6], independent=True)]))
STUDY = {"horizon": jb.Sweep("T", [90, 600]), "runs": 400, "run_curves": True, "threads": 1, "checkpoints": 20}
ROUNDS = 2 * 400 * 600


class Meter:
    """Counts the rounds that are played, and presses Ctrl-C at a ``limit``."""

    def __init__(self, monkeypatch):
        self.rounds, self.limit = 0, None
        monkeypatch.setattr(autosave, "_LEAST_PAUSE", 0)
        monkeypatch.setattr(autosave, "_PAUSE_PER_COST", 0)
        monkeypatch.setattr(autosave, "_USUAL_PAUSE", 0)
        monkeypatch.setattr(program.Pace, "rounds", property(lambda _: 400, lambda *_: None))
        monkeypatch.setattr(plan, "_ROUNDS_PER_BLOCK", 256 * 600)
        monkeypatch.setattr(progress, "Bar", lambda *_: self)

    def describe(self, text):
        pass

    def advance(self, rounds):
        self.rounds += rounds
        if self.limit is not None and self.rounds >= self.limit:
            raise KeyboardInterrupt


@pytest.fixture
def meter(monkeypatch):
    return Meter(monkeypatch)


def play(directory=None, policy=None, **changes):
    return jb.simulate(policy or jb.policies.Exp3(), ENV, directory=directory, **STUDY | changes)


def interrupted(meter, directory, share, **changes):
    meter.rounds, meter.limit = 0, share * ROUNDS
    with pytest.raises(KeyboardInterrupt):
        play(directory, **changes)
    meter.rounds, meter.limit = 0, None


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def whole():
    return play()


def test_an_interrupted_study_goes_on_from_part_way_through_its_runs(tmp_path, meter, whole, monkeypatch):
    interrupted(meter, tmp_path, 0.85)
    (part,) = checkpoint.read(tmp_path / "checkpoint" / "playing.npz")["pieces"]
    assert 0 < part["played"] < 600
    starts, calls = [], blocks.Block._calls
    monkeypatch.setattr(blocks.Block, "_calls", lambda x, y: starts.append(x.played) or calls(x, y))
    assert_same(play(tmp_path), whole)
    assert starts == [part["played"], 0]
    assert_same(jb.load(tmp_path), whole)
    assert [path.name for path in tmp_path.iterdir()] == ["result.nc"]


@pytest.mark.parametrize("first", [1, 150, [399, 7]])
def test_raising_runs_plays_only_the_new_ones(tmp_path, meter, whole, first):
    play(tmp_path, runs=first)
    assert_same(play(tmp_path), whole)
    assert meter.rounds == ROUNDS
    before = contents(tmp_path)
    assert_same(play(tmp_path), whole)
    assert (meter.rounds, contents(tmp_path)) == (ROUNDS, before)


def test_runs_can_be_raised_in_an_unfinished_study(tmp_path, meter, whole):
    interrupted(meter, tmp_path, 0.45, runs=300)
    assert_same(play(tmp_path), whole)


def test_a_trace_survives_a_resume(tmp_path, meter):
    options = {"runs": 3, "trace": True, "horizon": 300}
    interrupted(meter, tmp_path, 1000 / ROUNDS, **options)
    assert_same(play(tmp_path, **options), play(**options))


def test_any_damage_to_a_checkpoint_costs_only_that_files_runs(tmp_path, meter, whole, caplog):
    interrupted(meter, tmp_path / "intact", 0.85)
    files = sorted(path.name for path in (tmp_path / "intact" / "checkpoint").iterdir())
    assert len(files) >= 3

    @settings(max_examples=12)
    @given(st.integers(0, 99), st.floats(0, 0.99), st.booleans())
    def check(number, where, truncate):
        folder = shutil.copytree(tmp_path / "intact", tmp_path / "damaged")
        path = folder / "checkpoint" / files[number % len(files)]
        data = bytearray(path.read_bytes())
        data[int(where * len(data))] ^= 0xFF
        path.write_bytes(data[: int(where * len(data))] if truncate else data)
        meter.rounds = 0
        assert_same(play(folder), whole)
        assert meter.rounds < ROUNDS or sum(name.startswith("done") for name in files) == 1
        shutil.rmtree(folder)

    check()
    assert "is damaged, so its runs must be played again" in caplog.text


def test_work_saved_twice_counts_once(tmp_path, meter, whole):
    interrupted(meter, tmp_path, 0.85)
    saved = next((tmp_path / "checkpoint").glob("done-*"))
    shutil.copy(saved, saved.with_stem("done-" + "0" * 32))
    assert_same(play(tmp_path), whole)


def test_a_full_disk_is_named_and_keeps_the_finished_work(tmp_path, meter, whole, monkeypatch):
    def fsync(descriptor):
        # On a busy machine the playing thread may get that far before anything is saved.
        if meter.rounds > 0.7 * ROUNDS and any(tmp_path.glob("checkpoint/done-*.npz")):
            raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"No space left on device: '{tmp_path}"):
        patch.setattr(os, "fsync", fsync)
        play(tmp_path)
    meter.rounds = 0
    assert_same(play(tmp_path), whole)
    assert meter.rounds < ROUNDS


@pytest.mark.parametrize("share", [0.5, None])
def test_a_folder_with_another_study_is_refused_and_untouched(tmp_path, meter, whole, share):
    interrupted(meter, tmp_path, share) if share else play(tmp_path)
    before = contents(tmp_path)
    for changes, cause in [
        ({"seed": 1}, "differs in: seed"),
        ({"policy": jb.policies.Exp3(eta=0.1)}, "differs in: policies"),
        ({"horizon": jb.Sweep("T", [600, 91])}, "differs in: dimensions, horizon"),
        ({"runs": 399}, "1 more runs"),
    ]:
        with pytest.raises(ValueError, match=f"{cause}.*overwrite=True"):
            play(tmp_path, **changes)
    with jax.enable_x64(True), pytest.raises(ValueError, match="precision"):
        play(tmp_path)
    assert contents(tmp_path) == before
    assert_same(play(tmp_path, seed=1, overwrite=True), play(seed=1))


def test_overwriting_still_resumes(tmp_path, meter, whole):
    play(tmp_path, seed=1)
    interrupted(meter, tmp_path, 0.85, overwrite=True)
    assert jb.load(tmp_path).setup["seed"] == 1
    assert_same(play(tmp_path, overwrite=True), whole)
    assert meter.rounds < ROUNDS


def test_a_folder_that_is_being_written_or_is_too_new_is_refused(tmp_path, meter):
    interrupted(meter, tmp_path, 0.5)
    with filelock.FileLock(tmp_path / "checkpoint" / "lock"):
        before = contents(tmp_path)
        with pytest.raises(ValueError, match="Another process is writing"):
            play(tmp_path, overwrite=True)
        assert contents(tmp_path) == before
    for path in (tmp_path / "checkpoint").glob("*.npz"):
        original = path.read_bytes()
        checkpoint.write(path, checkpoint.read(path) | {"jaxbandits_checkpoint_version": 99})
        with pytest.raises(ValueError, match=f"{path.name} has format version 99"):
            play(tmp_path)
        path.write_bytes(original)


def test_a_study_with_a_faulty_run_leaves_no_folder(tmp_path, meter):
    late = jb.Policy.from_functions(lambda *_: 0, lambda state, key, obs: (0, 9 * (obs.t > 450)))
    with pytest.raises(ValueError, match="round 451.*out of range"):
        jb.simulate(late, TWO_ARMS, horizon=500, runs=600, directory=tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == []


def test_packing_keeps_plain_data_and_arrays():
    data = {"seed": 2**64 - 1, "labels": ["π", "$array"], "nested": [{"x": np.arange(3, dtype=np.uint64)}], "n": None}
    pack(data, file := io.BytesIO())
    np.testing.assert_equal(unpack(io.BytesIO(file.getvalue())), data)
