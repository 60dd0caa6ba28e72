"""Writes loads and stores. In a buffer that each run has its own of, an entry's values for a tile lie side by side."""

from typing import NamedTuple

import numpy as np

from jaxbandits._engine.kernel.instructions import compute
from jaxbandits._engine.kernel.scalars import BOOL, INDEX
from jaxbandits._engine.kernel.writer import Register, Writer


class Pointer(NamedTuple):
    """``stride`` is the number of values from one entry to the next. If ``wide``, each lane has a value there."""

    name: str
    dtype: np.dtype
    stride: int
    wide: bool


def load(writer: Writer, buffer: Pointer, place: Register) -> Register:
    if not place.wide:
        text = f"load {writer.type(buffer.dtype, buffer.wide)}, ptr {{0}}, {_alignment(writer, buffer)}"
        return writer.value(text, buffer.dtype, buffer.wide, _address(writer, buffer, place))
    vector, all_lanes = writer.type(buffer.dtype, True), (f"<{writer.width} x i1>", "splat (i1 1)")
    gather = _scattered(writer, "gather", buffer, vector, [], [all_lanes, (vector, "poison")])
    text = gather.replace("%at", "{0}")
    return writer.value(text, buffer.dtype, True, _addresses(writer, buffer, place))


def store(writer: Writer, buffer: Pointer, place: Register, value: Register, where: Register | None) -> None:
    value = writer.widened(value, buffer.wide)
    if not place.wide:
        if where is not None:
            value = compute(writer, "select", value.dtype, where, value, load(writer, buffer, place))
        for part, address in zip(writer.typed(value), _address(writer, buffer, place).names, strict=True):
            writer.line(f"store {part}, ptr {address}, {_alignment(writer, buffer)}")
        return
    if where is not None:  # Writing an entry back is quicker than a branch for each lane.
        value = compute(writer, "select", value.dtype, where, value, load(writer, buffer, place))
    vector, all_lanes = writer.type(buffer.dtype, True), (f"<{writer.width} x i1>", "splat (i1 1)")
    for part, address in zip(value.names, _addresses(writer, buffer, place).names, strict=True):
        writer.line(_scattered(writer, "scatter", buffer, "void", [(vector, part)], [all_lanes]).replace("%at", address))


def _scattered(writer, kind, buffer, result, before, after) -> str:
    args = [*before, (f"<{writer.width} x ptr>", "%at"), ("i32", str(buffer.dtype.itemsize)), *after]
    return writer.call(f"masked.{kind}.{writer.suffix(buffer.dtype, True)}.v{writer.width}p0", result, args)


def _alignment(writer: Writer, buffer: Pointer) -> str:
    return f"align {min(64, buffer.dtype.itemsize * (writer.width if buffer.wide else 1))}"


def _address(writer: Writer, buffer: Pointer, place: Register) -> Register:
    """Of an entry that all lanes agree on, for each part."""
    entry = f"[{buffer.stride} x {writer.type(buffer.dtype, False)}]"
    firsts = range(0, buffer.stride if buffer.wide else 1, writer.width)
    texts = (f"getelementptr inbounds {entry}, ptr {buffer.name}, i32 {place.name}, i32 {first}" for first in firsts)
    return Register([writer.value(text, INDEX, False).name for text in texts], INDEX, buffer.wide)


def _addresses(writer: Writer, buffer: Pointer, place: Register) -> Register:
    if buffer.wide:
        lanes = np.arange(buffer.stride).reshape(writer.parts, writer.width)
        numbers = Register([f"<{', '.join(f'i32 {lane}' for lane in part)}>" for part in lanes], INDEX, True)
        place = compute(writer, "mul", INDEX, place, writer.constant(np.int32(buffer.stride)))
        place = compute(writer, "add", INDEX, place, numbers)
    text = f"getelementptr {writer.type(buffer.dtype, False)}, ptr {buffer.name}, {writer.type(INDEX, True)} {{0}}"
    return writer.value(text, INDEX, True, place)
