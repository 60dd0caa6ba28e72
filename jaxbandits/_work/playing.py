"""Keeps every core busy with blocks, while the programs that come next are compiled."""

import contextlib
import importlib
from collections.abc import Generator, Iterator

from jaxbandits._engine.choice import builds_for
from jaxbandits._engine.threads import in_threads, usable_cores
from jaxbandits._engine.tracing import Signature
from jaxbandits._engine.trust import Build, first_trusted
from jaxbandits._study.cells import cell_name
from jaxbandits._study.layout import Layout
from jaxbandits._work.autosave import Autosave
from jaxbandits._work.blocks import Backlog, Player
from jaxbandits._work.partial import PartialResult
from jaxbandits._work.progress import progress_bar
from jaxbandits._work.resources import Resources


def finished_blocks(
    layout: Layout, backlogs: list[Backlog], resources: Resources, autosave: Autosave, progress: bool | None
) -> Generator[PartialResult, None, None]:
    """Plays the backlogs, and saves from time to time. Closing it stops the threads."""
    if not backlogs:
        return
    plans = list(map(resources.plan, backlogs))
    signatures, failures = [x.batch.group.signature for x in backlogs], list[str]()
    traced = ((x, builds_for(x, plan)) for x, plan in zip(signatures, plans, strict=True))
    programs = in_threads(lambda x, _: _compiled(*x), traced, usable_cores(), grace=0)

    def blocks() -> Iterator[tuple[Player, PartialResult]]:
        for backlog in backlogs:
            bar.describe(cell_name(layout.labels, backlog.batch.cells[0]))
            while (builds := next(programs)) is None:
                importlib.import_module("xarray")  # The result needs it, and here its half second costs nothing.
                autosave.save_if_due()
            player = Player(layout, backlog, builds, failures.append)
            yield from ((player, part) for part in player.blocks())

    threads, rounds = resources.threads_for(plans), sum(x.size * x.batch.horizon for x in backlogs)
    parts = in_threads(lambda x, cancelled: x[0].play(x[1], cancelled, bar.advance, autosave), blocks(), threads)
    with contextlib.closing(programs), progress_bar(rounds, progress) as bar, contextlib.closing(parts):
        for part in parts:
            if part is not None:
                yield part
            autosave.save_if_due()
            resources.warn_once(failures.copy())


def _compiled(signature: Signature, builds: list[Build]) -> list[Build]:
    """Compiles the one that plays first. Any other waits until it is needed."""
    first_trusted(signature, builds).compiled()
    return builds
