"""Writes a block as text, with a line for each operation."""

from collections.abc import Iterator, Sequence

import numpy as np

from jaxbandits._engine.kernel.ir import Block, Op, Value

_LONGEST_PARAMETER = 60


def text_of(block: Block) -> str:
    """Values are numbered in the order in which they appear, so that two texts can be compared line by line."""
    return "\n".join(_Printer().lines(block, ""))


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Value, int] = {}

    def lines(self, block: Block, indent: str) -> Iterator[str]:
        yield f"{indent}({self._defined(block.params)}):"
        for op in block.ops:
            results = f"{self._defined(op.results)} = " if op.results else ""
            yield f"{indent}  {results}{op.name}({', '.join([*map(self._name, op.args), *self._parameters(op)])})"
            for body in op.bodies:
                yield from self.lines(body, indent + "    ")
        yield f"{indent}  give({', '.join(map(self._name, block.results))})"

    def _name(self, value: Value) -> str:
        if value.constant is not None:
            return str(value.constant)
        return f"v{self._numbers.setdefault(value, len(self._numbers))}"

    def _defined(self, values: Sequence[Value]) -> str:
        return ", ".join(f"{self._name(x)}: {x.dtype}{list(x.shape) if x.shape else ''}" for x in values)

    def _parameters(self, op: Op) -> Iterator[str]:
        for name, value in op.params.items():
            if isinstance(value, Value):
                value = self._name(value)
            elif isinstance(value, bytes):
                value = np.frombuffer(value, op.results[0].dtype)[0]
            elif isinstance(value, Block):
                value = f"<{len(value.ops)} operations>"
            if value is not None:
                yield f"{name}={' '.join(str(value).split()):.{_LONGEST_PARAMETER}}"
