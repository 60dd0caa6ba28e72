"""Work shared among Python threads. XLA spreads one call poorly over cores, so each core gets blocks of its own."""

import collections
import concurrent.futures
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_PATIENCE = 0.1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item, threading.Event], Answer], items: Iterable[Item], threads: int
) -> Generator[Answer | None, None, None]:
    """Yields ``work(item, cancelled)`` for each item in order, with only a few answers waiting at a time.

    While an answer is late it yields None, several times a second. The event is set when the caller stops
    listening, after an error or a Ctrl-C.
    """
    cancelled = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        futures = (pool.submit(work, item, cancelled) for item in items)
        try:
            waiting = collections.deque(itertools.islice(futures, 4 * threads))
            while waiting:
                if not concurrent.futures.wait([waiting[0]], _PATIENCE).done:
                    yield None
                    continue
                answer = waiting.popleft().result()
                waiting.extend(itertools.islice(futures, 1))
                yield answer
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
