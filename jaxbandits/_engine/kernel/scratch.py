"""Gives each buffer a place in one part of scratch memory. Those that are never in use together share a place."""

import collections
from collections.abc import Callable, Iterable, Iterator

from jaxbandits._engine.kernel.ir import Block, Value, inputs

_ALIGNMENT = 64


def places(block: Block, size_of: Callable[[Value], int], *, reuses: bool) -> tuple[dict[Value, int], int]:
    """Each buffer's offset, and the bytes for all. Unless it ``reuses`` them, each has a place of its own."""
    offsets: dict[Value, int] = {}
    in_use: dict[Value, tuple[int, int]] = {}
    total = 0
    for buffer, begins in _lifetimes(block):
        if not begins:
            del in_use[buffer]
            continue
        size = -(-size_of(buffer) // _ALIGNMENT) * _ALIGNMENT
        start = _first_gap(in_use.values(), size) if reuses else total
        offsets[buffer], in_use[buffer], total = start, (start, start + size), max(total, start + size)
    return offsets, total


def _first_gap(taken: Iterable[tuple[int, int]], size: int) -> int:
    start = 0
    for low, high in sorted(taken):
        if start + size <= low:
            break
        start = high
    return start


def _lifetimes(block: Block) -> Iterator[tuple[Value, bool]]:
    """Each buffer as its use begins, and again as it ends. One that a body uses lasts through the whole operation."""
    last = {op.results[0]: op for op in block.ops if op.name in ("allocate", "table")}
    last |= {x: op for op in block.ops for x in inputs(op) if x in last}
    ending = collections.defaultdict(list)
    for buffer, op in last.items():
        ending[op].append(buffer)
    for op in block.ops:
        if op.name in ("allocate", "table"):
            yield op.results[0], True
        for body in op.bodies:
            yield from _lifetimes(body)
        yield from ((buffer, False) for buffer in ending.get(op, ()))
