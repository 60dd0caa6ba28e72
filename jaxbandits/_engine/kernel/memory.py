"""Writes loads and stores. In a buffer that each run has its own of, an entry's values for a tile lie side by side."""

from typing import NamedTuple

import numpy as np

from jaxbandits._engine.kernel.instructions import compute
from jaxbandits._engine.kernel.scalars import INDEX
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
    vector = writer.type(buffer.dtype, True)
    args = [*_everywhere(writer, buffer, "{0}"), (vector, "poison")]
    text = writer.call(f"masked.gather.{writer.suffix(buffer.dtype, True)}.v{writer.width}p0", vector, args)
    return writer.value(text, buffer.dtype, True, _addresses(writer, buffer, place))


def store(writer: Writer, buffer: Pointer, place: Register, value: Register, where: Register | None) -> None:
    value = writer.widened(value, buffer.wide)
    if where is not None:  # Writing an entry back is quicker than a branch for each lane.
        value = compute(writer, "select", value.dtype, where, value, load(writer, buffer, place))
    kind = writer.type(buffer.dtype, buffer.wide)
    addresses = (_addresses if place.wide else _address)(writer, buffer, place)
    for part, address in zip(value.names, addresses.names, strict=True):
        if place.wide:
            scatter = f"masked.scatter.{writer.suffix(buffer.dtype, True)}.v{writer.width}p0"
            writer.line(writer.call(scatter, "void", [(kind, part), *_everywhere(writer, buffer, address)]))
        else:
            writer.line(f"store {kind} {part}, ptr {address}, {_alignment(writer, buffer)}")


def _everywhere(writer: Writer, buffer: Pointer, addresses: str) -> list[tuple[str, str]]:
    """The arguments for a gather or a scatter in all lanes."""
    lanes = writer.width
    return [(f"<{lanes} x ptr>", addresses), ("i32", str(buffer.dtype.itemsize)), (f"<{lanes} x i1>", "splat (i1 1)")]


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
