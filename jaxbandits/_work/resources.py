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
from jaxbandits._engine.devices import chosen_devices, usable
from jaxbandits._engine.memory import host_memory
from jaxbandits._engine.plan import CPU_WIDTH, Plan, room_for
from jaxbandits._engine.race import sooner
from jaxbandits._engine.threads import usable_cores
from jaxbandits._engine.trust import failures_of, trusts_cards_with
from jaxbandits._numerics.portable import host_device
from jaxbandits._study.batches import Batch
from jaxbandits._study.study import Study
from jaxbandits._usercode.places import OUR_FOLDER
from jaxbandits._version import __version__
from jaxbandits._work.blocks import Backlog
from jaxbandits._work.provenance import Maker

_MAX_THREADS = 4096
#: For each device. One block keeps it busy while the host reads another, and several small ones fill a card together.
_XLA_THREADS, _CARD_THREADS = 2, 8


@dataclasses.dataclass(frozen=True)
class Resources:
    """If it ``may_use_cpu``, the kernel plays a batch there whenever that is sooner than on the cards."""

    engine: str
    threads: int | None
    devices: tuple[jax.Device, ...]
    cpu_width: int = CPU_WIDTH
    may_use_cpu: bool = False
    _used: set[jax.Device] = dataclasses.field(default_factory=set, compare=False)
    _told: set[str] = dataclasses.field(default_factory=set, compare=False)

    @classmethod
    def checked(cls, engine: object = "auto", threads: object = None, devices: object = None) -> "Resources":
        threads = checks.optional(checks.whole, "threads", threads, 1, _MAX_THREADS)
        return cls(
            checks.choice("engine", engine, ENGINES), threads, chosen_devices(devices), may_use_cpu=devices is None
        )

    def choice(self, batch: Batch) -> Choice:
        return choose(batch.group, self.engine, usable(self.devices))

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
        """Where there are cards and the user has named no device, this compiles and times a few rounds."""
        batch, devices, engine = backlog.batch, usable(self.devices), self.choice(backlog.batch).engine
        plan = planned(batch.group, engine, backlog.size, devices, self.cpu_width, batch.horizon)
        cpu = host_device() if engine == "lanes" and not plan.on_cpu else None
        if cpu is not None:
            on_cpu = planned(batch.group, engine, backlog.size, (cpu,), self.cpu_width, batch.horizon)
            if not trusts_cards_with(batch.group.signature):
                plan = on_cpu
            elif self.may_use_cpu:
                plan = sooner(batch.group, on_cpu, plan, backlog.size, batch.horizon, self.threads or usable_cores())
        self._used.add(plan.devices[0])
        return plan

    def require_room(self, study: Study, *, saved: bool) -> None:
        """Refuses a study whose result, and one block in play, would not fit."""
        devices = usable(self.devices)
        plans = (planned(x.group, self.choice(x).engine, 1, devices, self.cpu_width) for x in study.batches)
        largest = max(plans, key=lambda x: x.least_bytes)
        result, playing, on_cpu = 8 * study.layout.size() * (1 + saved), largest.least_bytes, largest.on_cpu
        if not on_cpu and playing > (room := room_for(largest.engine, devices)):
            raise ValueError(f"The runs in play need {_size(playing)} or more, but the device has {_size(room)}.")
        if (limit := host_memory()) is not None and result + playing * on_cpu > limit[0]:
            raise ValueError(
                f"The study needs {_size(result)} of memory for its result{' and its file' * saved}, and "
                f"{_size(playing)} or more for the runs in play, but {limit[1]} allows this process {_size(limit[0])}. "
                "Ask for more memory, or for fewer runs, checkpoints or per-arm metrics, or keep a smaller state."
            )

    def threads_for(self, plans: list[Plan]) -> int:
        """How many blocks to play at once: by default enough for every core, within half of the memory."""
        wanted = 1
        for plan in plans:
            each = _CARD_THREADS if plan.engine == "lanes" else _XLA_THREADS
            busy = usable_cores() if plan.on_cpu else each * len(plan.devices)
            wanted = max(wanted, -(-busy // (len(plan.devices) if plan.engine == "vmap" else 1)))
        fitting = min(
            room_for(x.engine, x.devices) * (1 if x.on_cpu else len(x.devices)) // 2 // x.bytes for x in set(plans)
        )
        return self.threads or max(1, min(wanted, fitting))

    def provenance(self, batches: Sequence[Batch]) -> Maker:
        choices, used = list(map(self.choice, batches)), set(self._used) or {self.devices[0]}
        if not all(trusts_cards_with(x.group.signature) for x in batches):
            used.add(host_device() or self.devices[0])
        return {
            "jaxbandits": __version__,
            "jax": jax.__version__,
            "jaxlib": jaxlib.__version__,
            "platform": " and ".join(sorted({x.platform for x in used})),
            "device": " and ".join(sorted({x.device_kind for x in used})),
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
