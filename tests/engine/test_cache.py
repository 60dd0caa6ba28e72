"""Kernels are kept on disk, and trouble with that only costs time."""

import os
import stat

import jax
import numpy as np
import pytest

from jaxbandits._engine.kernel import cache, machine
from tests.engine.kernels import in_kernel


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """A list that gains an entry whenever LLVM runs. The cache is in its default place, under ``tmp_path``."""
    events, compile = [], machine._compiled
    monkeypatch.setattr(machine, "_compiled", lambda *x: events.append(1) or compile(*x))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(jax, "config", Settings(jax_compilation_cache_dir=None, jax_enable_compilation_cache=True))
    return events


class Settings:
    def __init__(self, **values):
        self.values, self.real = jax.config.values | values, jax.config

    def __getattr__(self, name):
        return getattr(self.real, name)


def check(factor=3):
    np.testing.assert_array_equal(in_kernel(lambda x: factor * x, np.arange(5)), factor * np.arange(5))


def test_a_kernel_is_compiled_once_into_a_private_folder(compiled, tmp_path):
    for factor in (3, 4, 3, 4):
        check(factor)
    assert len(compiled) == len(list((tmp_path / "jaxbandits" / "kernels").iterdir())) == 2
    assert stat.S_IMODE((tmp_path / "jaxbandits" / "kernels").stat().st_mode) == 0o700


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-9], lambda x: x[:200] + b"\xcc" * 99 + x[299:]])
def test_a_damaged_file_is_compiled_again_and_mended(compiled, tmp_path, damage):
    check()
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    check()
    check()
    assert len(compiled) == 2


def test_one_kernels_file_is_not_taken_for_anothers(compiled, tmp_path):
    check(3)
    check(4)
    one, other = tmp_path.rglob("*.kernel")
    one.write_bytes(other.read_bytes())
    check(3)
    check(4)
    assert len(compiled) == 3


def test_a_cache_that_cannot_be_written_only_costs_time(compiled, tmp_path):
    (tmp_path / "jaxbandits").write_text("A file is in the way.")
    check()
    check()
    assert len(compiled) == 2


def test_jaxs_settings_move_the_cache_or_switch_it_off(compiled, tmp_path):
    jax.config.values["jax_compilation_cache_dir"] = str(tmp_path / "mine")
    check(3)
    jax.config.values["jax_enable_compilation_cache"] = False
    check(4)
    assert [x.parent for x in tmp_path.rglob("*.kernel")] == [tmp_path / "mine" / "kernels"]


def test_the_files_that_have_gone_longest_without_use_make_room(compiled, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 3 * 132)
    made = []
    for source in "abcadab":
        cache.kept(source, lambda source=source: made.append(source) or bytes(100))
        for file in tmp_path.rglob("*.kernel"):  # A file system's clock may be coarse.
            os.utime(file, (0, file.stat().st_mtime - 10))
    assert ("".join(made), len(list(tmp_path.rglob("*.kernel")))) == ("abcdb", 3)
