"""Keeps a costly formula's array from one step of a loop to the next, where a step changes only an entry or two of it.

Each arm's mean, say, then takes one division in a round, and not one for every arm. No bit changes.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxbandits._engine.kernel.ir import Block, Op, Value, inputs
from jaxbandits._engine.kernel.rules import RULES, Kind

_MOST_PLACES, _MOST_UPDATES = 2, 8
_LEAST_ENTRIES = 4
_COST_OF_A_LOOK = 3  # For each array that is looked into or written, as a multiple of the cost of an addition.


def memoise(block: Block, around: "_Loop | None" = None) -> None:
    """``around`` is the loop whose step the block is. Call ``prune`` afterwards."""
    for op in list(block.ops):
        loop = _Loop(block, op, around) if op.name in ("for", "while") else None
        for body in op.bodies:
            memoise(body, loop if body is op.bodies[-1] else None)
        if loop is not None:
            loop.memoise()


class _Loop:
    def __init__(self, outer: Block, loop: Op, around: "_Loop | None") -> None:
        self._outer, self._loop, self._step, self._around = outer, loop, loop.bodies[-1], around
        self._branched: dict[tuple[Block, Value], Value] = {}
        #: For each array that a step ends with, the places at which it may differ from the last step's.
        self._places: dict[Value, list[Value]] = {}
        #: Which of the carried values it was compared with. A step may end with one array in several.
        self._slots: dict[Value, int] = {}

    def memoise(self) -> None:
        for slot, (before, after) in enumerate(zip(self._step.params, self._step.results, strict=True)):
            if len(after.shape) == 1 and after.size >= _LEAST_ENTRIES and (places := self._changed(after, before)):
                self._places[after], self._slots[after] = places, slot
        formulas = self._formulas()
        readers = (op for op in self._step.ops if op not in formulas.values() and _reads_all(op))
        for value in dict.fromkeys(x for op in readers for x in inputs(op) if x in formulas):
            steps = _steps(value, formulas)
            arrays = {x: None for op in steps for x in op.args if x in self._places}
            places = list(dict.fromkeys(place for x in arrays for place in self._places[x]))
            saved = sum(RULES[op.name].cost for op in steps) * (value.size - len(places)) / value.size
            if len(places) <= _MOST_PLACES and saved > _COST_OF_A_LOOK * len(arrays) * len(places):
                self._keep(value, steps, list(arrays), places)

    def _changed(self, after: Value, before: Value, depth: int = 0) -> list[Value] | None:
        """The only places at which the two may differ, if it is known that there are few."""
        op: Any = after.op
        if after is before or op is None or depth > _MOST_UPDATES:
            return [] if after is before else None
        if op.name == "select_n":
            return _joined([self._changed(x, before, depth + 1) for x in op.args[1:]])
        if op.name == "cond":
            return _joined([self._changed_by(op, body, after, before, depth + 1) for body in op.bodies])
        if op.name in RULES and RULES[op.name].kind is Kind.UPDATE:
            place, entries = op.args[2:0:-1] if op.name == "dynamic_update_slice" else op.args[1:]
            if place.size == entries.size == 1:
                return _joined([self._changed(op.args[0], before, depth + 1), [place]])
        return None

    def _changed_by(self, cond: Op, body: Block, after: Value, before: Value, depth: int) -> list[Value] | None:
        for param, operand in zip(body.params, cond.operands, strict=True):
            if (inside := self._changed(body.results[cond.results.index(after)], param, depth)) is not None:
                return _joined([self._changed(operand, before, depth), [self._given(cond, body, x) for x in inside]])
        return None

    def _given(self, cond: Op, branch: Block, place: Value) -> Value:
        """Has a branch give one of its places as a result. The others give 0, since renewing any entry is harmless."""
        if (branch, place) not in self._branched:  # Two branches may share a place, as they do their parameters.
            for body in cond.bodies:
                zero = _made(body.ops, "number", [], Value(place.dtype), bits=np.zeros((), place.dtype).tobytes())
                body.results = [*body.results, _scalar(body.ops, place) if body is branch else zero]
            self._branched[branch, place] = Value(place.dtype, op=cond)
            cond.results = [*cond.results, self._branched[branch, place]]
        return self._branched[branch, place]

    def _formulas(self) -> dict[Value, Op]:
        """The values whose entries rest only on the same entries of those arrays, and on what no step changes."""
        formulas, fixed = dict[Value, Op](), functools.cache(self._is_fixed)
        for op in self._step.ops if self._places else ():
            if op.name in RULES and RULES[op.name].kind is Kind.ELEMENTWISE and op.results[0] not in self._places:
                resting = [x in formulas or x in self._places for x in op.args]
                if any(resting) and all(rests or fixed(x) for rests, x in zip(resting, op.args, strict=True)):
                    formulas[op.results[0]] = op
        return formulas

    def _keep(self, value: Value, steps: list[Op], arrays: list[Value], places: list[Value]) -> None:
        kept, ops = Value(value.dtype, value.shape), list[Op]()
        self._carry(kept, value, steps, {x: self._slots[x] for x in arrays})
        for place in (_scalar(ops, x) for x in places):
            entry = _repeated(ops, steps, (1,), functools.partial(_entry, ops, place))
            kept = _made(ops, "dynamic_update_slice", [kept, entry, place], Value(value.dtype, value.shape))
        _insert(self._step, steps[-1], ops)
        self._step.ops.remove(steps[-1])
        ops[-1].results, value.op = [value], ops[-1]

    def _carry(self, before: Value, after: Value, steps: list[Op], slots: dict[Value, int]) -> None:
        """Adds the formula to what the loop carries. ``slots`` says which of those its arrays are.

        If a loop around this one only hands the arrays back to it, that carries the formula too.
        """
        loop, around, result = self._loop, self._around, Value(after.dtype, after.shape, op=self._loop)
        known = {*slots, *(op.results[0] for op in steps)}
        outer = {x: around and around._handing_back(loop.operands[i], loop.results[i]) for x, i in slots.items()}
        if (
            around
            and None not in outer.values()
            and all(around._is_fixed(x) for op in steps for x in {*op.args} - known)
        ):
            first = Value(after.dtype, after.shape)
            around._carry(first, result, steps, outer)  # type: ignore[arg-type]
        else:
            ops = list[Op]()
            first = _repeated(ops, steps, after.shape, lambda x: loop.operands[slots[x]] if x in slots else x)
            _insert(self._outer, loop, ops)
        for body in loop.bodies:
            body.params = [*body.params, before]
        self._step.results = [*self._step.results, after]
        loop.args, loop.results = [*loop.args, first], [*loop.results, result]

    def _handing_back(self, before: Value, after: Value) -> int | None:
        pairs = list(zip(self._step.params, self._step.results, strict=True))
        return pairs.index((before, after)) if (before, after) in pairs else None

    def _is_fixed(self, x: Value) -> bool:
        return x not in self._step.params and x is not self._loop.params.get("counter") and x.op not in self._step.ops


def _reads_all(op: Op) -> bool:
    return op.name not in ("dynamic_slice", "gather", "slice")


def _joined(lists: Sequence[list[Value] | None]) -> list[Value] | None:
    return None if None in lists else list(dict.fromkeys(x for places in lists for x in places or ()))


def _steps(value: Value, formulas: dict[Value, Op]) -> list[Op]:
    """The operations of a formula, in order."""
    needed = {value}
    for result, op in reversed(formulas.items()):
        needed.update(op.args if result in needed else ())
    return [op for result, op in formulas.items() if result in needed]


def _repeated(ops: list[Op], steps: list[Op], shape: tuple[int, ...], source: Callable[[Value], Value]) -> Value:
    """Adds a copy of the steps that takes its operands from elsewhere."""
    copies: dict[Value, Value] = {}
    for op in steps:
        args = [copies[x] if x in copies else source(x) for x in op.args]
        ops.append(copy := dataclasses.replace(op, args=args))
        copies[op.results[0]] = Value(op.results[0].dtype, shape, op=copy)
        copy.results = [copies[op.results[0]]]
    return ops[-1].results[0]


def _entry(ops: list[Op], place: Value, x: Value) -> Value:
    return x if x.size == 1 else _made(ops, "dynamic_slice", [x, place], Value(x.dtype, (1,)), slice_sizes=(1,))


def _scalar(ops: list[Op], x: Value) -> Value:
    return _made(ops, "reshape", [x], Value(x.dtype), new_sizes=(), dimensions=None)


def _made(ops: list[Op], name: str, args: list[Value], result: Value, **params: object) -> Value:
    result.op = Op(name, args, [result], params)
    ops.append(result.op)
    return result


def _insert(block: Block, before: Any, ops: list[Op]) -> None:
    place = block.ops.index(before)
    block.ops[place:place] = ops
