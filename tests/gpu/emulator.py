"""A GPU for this process."""

import collections
import ctypes
import functools

import jax

from jaxbandits._engine import choice, devices, lanes, plan, race, readout, trust
from jaxbandits._engine.kernel import cuda
from jaxbandits._work import resources
from tests.gpu import mock


class EmulatedCard:
    """The mock driver in this process, which executes our real PTX. JAX knows nothing of it."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self._driver = monkeypatch, ctypes.CDLL(mock.driver())
        self._driver.mock_reset()
        monkeypatch.setattr(cuda, "_library", lambda: self._driver)
        monkeypatch.setattr(cuda, "_cards", {})

    def used(self, platform="cuda"):
        """From now on, a study plays on the card if it names its devices."""
        cpu, patch = jax.devices()[0], self._monkeypatch.setattr
        gpu = collections.namedtuple("Device", "platform device_kind local_hardware_id memory_stats")
        gpu = gpu("gpu", "Mock card", 0, dict)
        patch(resources, "chosen_devices", lambda given: (gpu,) if platform == "cuda" else (cpu,))
        for module in (choice, plan):
            patch(module, "platform_of", lambda x: devices.platform_of(x) if platform == "cuda" else platform)
        for module, name in ((choice, "compiler"), (lanes, "_launcher"), (readout, "_launcher")):
            patch(module, name, functools.cache(getattr(module, name).__wrapped__))
        patch(race, "compiler", choice.compiler)
        patch(race, "_speeds", {})
        patch(race, "_on_the_cpu", collections.defaultdict(float))
        patch(trust, "_failures", {})

    def count(self, name):
        """One of the counters that ``driver.c`` lists."""
        return ctypes.c_uint64.in_dll(self._driver, f"mock_{name}").value
