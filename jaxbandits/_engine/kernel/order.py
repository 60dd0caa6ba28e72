"""Puts each update of an array after the other uses of that array, so that it can be made in place."""

import collections
from collections.abc import Sequence

from jaxbandits._engine.kernel.ir import Block, Op, Value, inputs
from jaxbandits._engine.kernel.rules import RULES, Kind


def order(block: Block) -> None:
    ops, number = block.ops, {op: i for i, op in enumerate(block.ops)}
    users: dict[Value, list[int]] = collections.defaultdict(list)
    parents: list[list[int]] = []
    ancestors: list[int] = []  # For each operation, a bit for itself and for each that it depends on.
    for i, op in enumerate(ops):
        for body in op.bodies:
            order(body)
        for value in (reads := inputs(op)):
            users[value].append(i)
        parents.append([number[x.op] for x in reads if x.op in number])
        ancestors.append(1 << i)
        for parent in parents[i]:
            ancestors[i] |= ancestors[parent]

    def before(i: int) -> list[int]:
        return [*parents[i], *(user for x in _overwritten(ops[i]) if x.shape for user in users[x])]

    block.ops, placed = [], set[int]()
    for first in range(len(ops)):
        stack, waiting = [(first, iter(before(first)))], 1 << first
        while stack and first not in placed:
            # A use that depends on an operation which is waiting cannot go first, and will cost a copy.
            i = next((i for i in stack[-1][1] if i not in placed and not ancestors[i] & waiting), -1)
            if i < 0:
                i = stack.pop()[0]
                block.ops.append(ops[i])
                placed.add(i)
            else:
                stack.append((i, iter(before(i))))
            waiting ^= 1 << i


def _overwritten(op: Op) -> Sequence[Value]:
    updates = op.name in RULES and RULES[op.name].kind is Kind.UPDATE
    return op.operands if op.bodies else op.args[:1] if updates else ()
