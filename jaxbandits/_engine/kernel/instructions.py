"""Writes LLVM's instructions for values that are either scalars or vectors with a lane for each run."""

import dataclasses
import itertools
import struct
from typing import Any

import numpy as np

from jaxbandits._engine.kernel.scalars import BOOL, INDEX
from jaxbandits._engine.kernel.targets import Target

#: For floats, signed integers and unsigned ones.
_BINARY = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "shr": ("", "ashr", "lshr"),
    **{name: ("", name, name) for name in ("and", "or", "xor", "shl")},
}
_COMPARISONS = {
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
}
_INTRINSICS = {
    "min": ("", "smin", "umin"),
    "max": ("", "smax", "umax"),
    "abs": ("fabs", "", ""),
    "clz": ("", "ctlz", "ctlz"),
    "population_count": ("", "ctpop", "ctpop"),
    **{name: (name, "", "") for name in ("ceil", "floor", "roundeven", "sqrt")},
}


@dataclasses.dataclass(eq=False, slots=True)
class Register:
    """A value in LLVM's text.

    Attributes:
        after: The lines that follow its definition, to which its spreading over the lanes can be added.
        spread: The same value in every lane, once that has been needed.
        flags: For a vector of truth values that a comparison has just made: the basic block, and the bits.
    """

    name: str
    dtype: np.dtype
    wide: bool = False
    after: list[str] | None = None
    spread: "Register | None" = None
    flags: tuple[str, str] | None = None


class Writer:
    """The body of one function. ``declarations`` is shared by the whole module."""

    def __init__(self, target: Target, declarations: dict[Any, str]) -> None:
        self.lanes, self.declarations, self.label = target.lanes, declarations, "entry"
        # Without registers for masks, vectors of bits would be packed and unpacked wherever they are kept.
        self._truth = "i1" if "+avx512f" in target.features else "i32"
        self._lines: list[list[str]] = [["entry:"]]
        self._numbers = itertools.count()

    def text(self) -> str:
        return "\n".join(itertools.chain.from_iterable(self._lines))

    def line(self, text: str) -> list[str]:
        """Gives a list, to which lines that belong here can be added later."""
        self._lines.append([text])
        return self._lines[-1]

    def name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self.line(f"{label}:")
        self.label = label

    def type(self, dtype: np.dtype, wide: bool) -> str:
        size = 8 * dtype.itemsize
        plain = ("float" if size == 32 else "double") if dtype.kind == "f" else f"i{size}"
        plain = (self._truth if wide else "i1") if dtype == BOOL else plain
        return f"<{self.lanes} x {plain}>" if wide else plain

    def suffix(self, dtype: np.dtype, wide: bool) -> str:
        return f"{f'v{self.lanes}' if wide else ''}{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"

    def typed(self, x: Register) -> str:
        return f"{self.type(x.dtype, x.wide)} {x.name}"

    def raw(self, text: str) -> str:
        name = self.name()
        self.line(f"{name} = {text}")
        return name

    def value(self, text: str, dtype: np.dtype, wide: bool) -> Register:
        return Register(self.raw(text), dtype, wide, self._lines[-1])

    def constant(self, number: np.generic) -> Register:
        kind, size = number.dtype.kind, number.dtype.itemsize
        text = f"0x{struct.pack('>d', number).hex()}" if kind == "f" else str(number.view(f"i{size}"))
        lane = "-1" if kind == "b" and number else text
        vector = f"splat ({self.type(number.dtype, True).split()[-1][:-1]} {lane})"
        return Register(text, number.dtype, spread=Register(vector, number.dtype, True))

    def widened(self, x: Register, wide: bool = True) -> Register:
        """With a lane for each run, if asked. It is spread where it is defined, which may be outside a loop."""
        if x.wide or not wide:
            return x
        if x.spread is None:
            assert x.after is not None
            vector, lane, name = self.type(x.dtype, True), self.typed(x), self.name()
            if x.dtype == BOOL and self._truth != "i1":
                x.after.append(f"{name}.0 = sext {lane} to {self._truth}")
                lane = f"{self._truth} {name}.0"
            x.after.append(f"{name}.1 = insertelement {vector} poison, {lane}, i32 0")
            x.after.append(f"{name} = shufflevector {vector} {name}.1, {vector} poison, {self.type(INDEX, True)} zeroinitializer")
            x.spread = Register(name, x.dtype, True)
        return x.spread

    def bits(self, x: Register) -> str:
        """Truth values as LLVM's own, with their type."""
        if not x.wide or self._truth == "i1":
            return self.typed(x)
        if x.flags is None or x.flags[0] != self.label:
            x.flags = self.label, self.raw(f"icmp slt {self.typed(x)}, zeroinitializer")
        return f"<{self.lanes} x i1> {x.flags[1]}"

    def any(self, x: Register) -> str:
        """Whether it holds in some lane."""
        if not x.wide:
            return x.name
        merged = self.call(f"llvm.vector.reduce.or.v{self.lanes}{self._truth}", self._truth, [self.typed(x)])
        return self.raw(f"icmp ne {self._truth} {self.raw(merged)}, 0")

    def call(self, intrinsic: str, result: str, args: list[str]) -> str:
        """The text of a call, for typed arguments."""
        types = (arg[: arg.index(">") + 1] if arg[0] == "<" else arg.split()[0] for arg in args)
        self.declarations[intrinsic] = f"declare {result} @{intrinsic}({', '.join(types)})"
        return f"call {result} @{intrinsic}({', '.join(args)})"

    def compute(self, name: str, dtype: np.dtype, *xs: Register) -> Register:
        """Any operation without an effect. It is a vector if any operand is."""
        wide = any([x.wide for x in xs])  # noqa: C419
        x, *rest = (self.widened(x, wide) for x in xs)
        column, result = "fi".find(x.dtype.kind), self.type(dtype, wide)
        if name in _BINARY:
            text = f"{_BINARY[name][column]} {self.typed(x)}, {rest[0].name}"
        elif name in _COMPARISONS:
            text = f"{_COMPARISONS[name][column]} {self.typed(x)}, {rest[0].name}"
            if wide and self._truth != "i1":
                bits = self.raw(text)
                mask = self.value(f"sext <{self.lanes} x i1> {bits} to {result}", dtype, wide)
                mask.flags = self.label, bits
                return mask
        elif name in _INTRINSICS:
            args = [*map(self.typed, (x, *rest)), *["i1 0"] * (name == "clz")]
            text = self.call(f"llvm.{_INTRINSICS[name][column]}.{self.suffix(dtype, wide)}", result, args)
        elif name == "select":
            text = f"select {self.bits(x)}, {self.typed(rest[0])}, {self.typed(rest[1])}"
        elif name == "neg":
            text = f"fneg {self.typed(x)}"
        else:
            text = f"{'bitcast' if name == 'bitcast' else _conversion(x.dtype, dtype)} {self.typed(x)} to {result}"
        return self.value(text, dtype, wide)


def _conversion(source: np.dtype, target: np.dtype) -> str:
    if source.kind == "f":
        return {"i": "fptosi", "u": "fptoui"}.get(target.kind, "fpext" if target.itemsize == 8 else "fptrunc")
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    if source.itemsize >= target.itemsize:
        return "bitcast" if source.itemsize == target.itemsize else "trunc"
    return "sext" if source.kind == "i" else "zext"
