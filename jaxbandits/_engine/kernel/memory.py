"""Writes loads and stores. In a buffer that each run has its own of, an entry's values for a tile lie side by side."""

from typing import NamedTuple

import numpy as np

from jaxbandits._engine.kernel.instructions import Register, Writer
from jaxbandits._engine.kernel.scalars import INDEX


class Pointer(NamedTuple):
    """``stride`` is the number of values from one entry to the next. If ``wide``, each lane has a value there."""

    name: str
    dtype: np.dtype
    stride: int
    wide: bool


def load(writer: Writer, buffer: Pointer, place: Register) -> Register:
    if not place.wide:
        text = f"load {writer.type(buffer.dtype, buffer.wide)}, {_address(writer, buffer, place)}"
        return writer.value(text, buffer.dtype, buffer.wide)
    vector, lanes = writer.type(buffer.dtype, True), writer.lanes
    args = [f"<{lanes} x ptr> %at", f"i32 {buffer.dtype.itemsize}", f"<{lanes} x i1> splat (i1 1)", f"{vector} poison"]
    gather = writer.call(f"llvm.masked.gather.{writer.suffix(buffer.dtype, True)}.v{lanes}p0", vector, args)
    name = _helper(writer, "gather", buffer, vector, "", f"%values = {gather}\nret {vector} %values")
    offsets = writer.typed(_offsets(writer, buffer, place))
    return writer.value(f"call fastcc {vector} {name}(ptr {buffer.name}, {offsets})", buffer.dtype, True)


def store(writer: Writer, buffer: Pointer, place: Register, value: Register, where: Register | None) -> None:
    value = writer.widened(value, buffer.wide)
    if not place.wide:
        if where is not None:
            value = writer.compute("select", value.dtype, where, value, load(writer, buffer, place))
        writer.line(f"store {writer.typed(value)}, {_address(writer, buffer, place)}")
        return
    vector, lanes, masks = writer.type(buffer.dtype, True), writer.lanes, writer.type(np.dtype(bool), True)
    args = [f"{vector} %values", f"<{lanes} x ptr> %at", f"i32 {buffer.dtype.itemsize}", f"<{lanes} x i1> %bits"]
    scatter = writer.call(f"llvm.masked.scatter.{writer.suffix(buffer.dtype, True)}.v{lanes}p0", "void", args)
    body = f"%bits = icmp slt {masks} %mask, zeroinitializer\n{scatter}\nret void"
    name = _helper(writer, "scatter", buffer, "void", f", {vector} %values, {masks} %mask", body)
    given = _offsets(writer, buffer, place), value, writer.widened(where or writer.constant(np.True_))
    writer.line(f"call fastcc void {name}(ptr {buffer.name}, {', '.join(map(writer.typed, given))})")


def _address(writer: Writer, buffer: Pointer, place: Register) -> str:
    entry = f"[{buffer.stride} x {writer.type(buffer.dtype, False)}]"
    address = writer.raw(f"getelementptr inbounds {entry}, ptr {buffer.name}, i32 {place.name}")
    return f"ptr {address}, align {min(64, buffer.dtype.itemsize * (writer.lanes if buffer.wide else 1))}"


def _offsets(writer: Writer, buffer: Pointer, place: Register) -> Register:
    if not buffer.wide:
        return place
    lanes = Register(f"<{', '.join(f'i32 {lane}' for lane in range(writer.lanes))}>", INDEX, True)
    return writer.compute("add", INDEX, writer.compute("mul", INDEX, place, writer.constant(np.int32(buffer.stride))), lanes)


def _helper(writer: Writer, kind: str, buffer: Pointer, result: str, more: str, body: str) -> str:
    """A function that is compiled once, since most processors take several instructions for each lane."""
    name, offsets = f"@{kind}.{buffer.dtype}", f"{writer.type(INDEX, True)} %offsets"
    writer.declarations[name] = (
        f"define internal fastcc {result} {name}(ptr %base, {offsets}{more}) #0 {{\n"
        f"%at = getelementptr {writer.type(buffer.dtype, False)}, ptr %base, {offsets}\n{body}\n}}"
    )
    return name
