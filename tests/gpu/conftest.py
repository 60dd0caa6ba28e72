import platform
import shutil

import jax
import pytest

from tests.gpu.emulator import EmulatedCard


@pytest.fixture
def mock_system():
    if platform.system() != "Linux" or not shutil.which("cc") or jax.default_backend() != "cpu":
        pytest.skip("The mock driver needs Linux and a C compiler, and stands in for a GPU.")


@pytest.fixture
def card(mock_system, monkeypatch):
    default = jax.config.values["jax_default_device"]
    yield EmulatedCard(monkeypatch)
    jax.config.update("jax_default_device", default)
