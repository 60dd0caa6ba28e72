"""What a study may use of this machine."""

import dataclasses
import inspect
import traceback
import warnings
from collections.abc import Iterable, Sequence

import jax
import jaxlib

from jaxbandits import _checks as checks
from jaxbandits._engine.choice import ENGINES, Choice, choose, planned
from jaxbandits._engine.devices import chosen_devices, memory_of
from jaxbandits._engine.memory import host_memory
from jaxbandits._engine.plan import CPU_WIDTH, Plan
from jaxbandits._engine.threads import usable_cores
from jaxbandits._engine.trust import failures_of
from jaxbandits._study.batches import Batch
from jaxbandits._study.study import Study
from jaxbandits._usercode.places import OUR_FOLDER
from jaxbandits._version import __version__
from jaxbandits._work.blocks import Backlog
from jaxbandits._work.provenance import Maker

_MAX_THREADS = 4096
_ACCELERATOR_THREADS = 2  # One block keeps the device busy while the host reads the other.


@dataclasses.dataclass(frozen=True)
class Resources:
    engine: str
    threads: int | None
    devices: tuple[jax.Device, ...]
    cpu_width: int = CPU_WIDTH
    _told: set[str] = dataclasses.field(default_factory=set, compare=False)

    @classmethod
    def checked(cls, engine: object = "auto", threads: object = None, devices: object = None) -> "Resources":
        threads = checks.optional(checks.whole, "threads", threads, 1, _MAX_THREADS)
        return cls(checks.choice("engine", engine, ENGINES), threads, chosen_devices(devices))

    def choice(self, batch: Batch) -> Choice:
        return choose(batch.group, self.engine, self.devices)

    def warn_of_fallbacks(self, batches: Sequence[Batch]) -> None:
        """Tells the user of whatever keeps some cells from the fast kernel, before any long work."""
        self.warn_once(self._fallbacks(batches, with_expected=False))

    def warn_once(self, reasons: Iterable[str]) -> None:
        """A search plays many studies with the same resources, and each would say the same."""
        for reason in reasons:
            if reason not in self._told:
                self._told.add(reason)
                warnings.warn(reason, stacklevel=_levels_to_the_caller())

    def _fallbacks(self, batches: Sequence[Batch], *, with_expected: bool) -> list[str]:
        reasons = set()
        for batch in batches:
            choice = self.choice(batch)
            if choice.engine == "lanes":
                reasons.update(failures_of(batch.group.signature))
            elif choice.reason and (with_expected or not choice.is_expected):
                reasons.add(choice.reason)
        return sorted(reasons)

    def plan(self, backlog: Backlog) -> Plan:
        batch = backlog.batch
        return planned(
            batch.group, self.choice(batch).engine, backlog.size, self.devices, self.cpu_width, batch.horizon
        )

    def require_room(self, study: Study, *, saved: bool) -> None:
        """Refuses a study whose result, and one block in play, would not fit."""
        plans = (planned(x.group, self.choice(x).engine, 1, self.devices, self.cpu_width) for x in study.batches)
        result, (playing, on_cpu) = 8 * study.layout.size() * (1 + saved), max((x.least_bytes, x.on_cpu) for x in plans)
        if not on_cpu and playing > (room := memory_of(self.devices[0])):
            raise ValueError(f"The runs in play need {_size(playing)} or more, but the device has {_size(room)}.")
        if (limit := host_memory()) is not None and result + playing * on_cpu > limit[0]:
            raise ValueError(
                f"The study needs {_size(result)} of memory for its result{' and its file' * saved}, and "
                f"{_size(playing)} or more for the runs in play, but {limit[1]} allows this process {_size(limit[0])}. "
                "Ask for more memory, or for fewer runs, checkpoints or per-arm metrics, or keep a smaller state."
            )

    def threads_for(self, plans: list[Plan]) -> int:
        """How many blocks to play at once: by default enough for every core, within half of the memory."""
        cards, sharing = len(self.devices), min(len(self.devices) if x.engine == "vmap" else 1 for x in plans)
        wanted = -(-(usable_cores() if plans[0].on_cpu else _ACCELERATOR_THREADS * cards) // sharing)
        room = memory_of(self.devices[0]) * (1 if plans[0].on_cpu else cards) // 2 // max(x.bytes for x in plans)
        return self.threads or max(1, min(wanted, room))

    def provenance(self, batches: Sequence[Batch]) -> Maker:
        choices = list(map(self.choice, batches))
        return {
            "jaxbandits": __version__,
            "jax": jax.__version__,
            "jaxlib": jaxlib.__version__,
            "platform": self.devices[0].platform,
            "device": self.devices[0].device_kind,
            "precision": " and ".join(sorted({"float64" if x.group.signature.x64 else "float32" for x in batches})),
            "engines": sorted({x.engine for x in choices}),
            "fallbacks": self._fallbacks(batches, with_expected=True),
        }


def _levels_to_the_caller() -> int:
    """The ``stacklevel`` at which a warning of our caller's names the user's own line."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe())]
    return next((level for level, file in enumerate(files) if not file.startswith(OUR_FOLDER)), 1)


def _size(count: int) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.0f} MiB"
