"""Random programs that aim at the compiler's passes, and the comparisons that each must pass.

A program is a round that changes a few arrays. Their entries stay small whole numbers, so every order of the sums
gives the same bits, and plain JAX must agree exactly. Only ``rough`` takes formulas that round.

``python -m tests.engine.programs FIRST STOP`` tries the seeds in that range, and prints those that fail.
"""

import dataclasses
import functools
import random
import sys
import traceback
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxbandits._engine.kernel.steps import PLAIN, Step
from jaxbandits._engine.kernel.targets import host, nvidia, one_at_a_time
from tests.engine.kernels import assert_same_bits, compiled

#: Around each threshold: for a kept formula, for a gather, for registers on a CPU and a GPU, and for a long sum.
SIZES = [1, 2, 3, 4, 4, 5, 8, 9, 12, 13, 13, 16, 32, 33, 128, 129]
ROWS = [1, 2, 3, 8, 9]
VECTORS, RUNS = 3, 37


class State(NamedTuple):
    """``total`` and ``rough`` add up what has been read from the rest, and ``index`` may be out of range."""

    vectors: tuple
    matrix: jax.Array
    index: jax.Array
    total: jax.Array
    rough: jax.Array

    def with_vector(self, number, vector):
        return self._replace(vectors=(*self.vectors[:number], vector, *self.vectors[number + 1 :]))

    def seen(self, values):
        return self._replace(total=wrapped(3 * self.total + values, 251))


class Where(NamedTuple):
    """What a statement can read besides the state.

    Attributes:
        own: A number that differs between runs.
        zero: It is 0, but no compiler can know that.
        stride: That of a loop which must never be entered. With 0 it would never end.
    """

    t: jax.Array
    own: jax.Array
    zero: jax.Array
    stride: jax.Array


def wrapped(x, period=8):
    return x - period * jnp.floor((x + 0.5) / period)


class Generator:
    """Each method draws a piece of program now, and gives a function of a state and a ``Where``."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size, self.rows = self.pick(*SIZES), self.pick(*ROWS)
        # A program has only some kinds of statement, since one that rewrites whole arrays hides much from a pass.
        self.kinds = [self.update] * 3 + [self.read] * 2 + [self.branched_update]
        others = [self.alias, self.alias, self.rewrite, self.rewrite, self.matrix, self.stale_read, self.choose_arm]
        self.kinds += self.random.sample(others, self.pick(0, 1, 2, 4, 7))
        self.nestings = self.random.sample([self.branch, self.branch, self.where, self.loop, self.guarded], 2)
        self.favourite = self.index()

    def pick(self, *options):
        return self.random.choice(options)

    def vector(self):
        return self.pick(0, 0, 0, 1, 1, 2)

    def index(self):
        if hasattr(self, "favourite") and self.random.random() < 0.6:
            return self.favourite
        fixed, size = self.random.randrange(-1, self.size), self.size
        return self.pick(
            lambda s, at: fixed,
            lambda s, at: s.index,
            lambda s, at: at.own,
            lambda s, at: at.t % size,
            lambda s, at: (at.t + at.own) % (size + 2) - 1,
        )

    def amount(self):
        number, index, fixed = self.vector(), self.index(), self.pick(1.0, 2.0, -3.0)
        return self.pick(
            lambda s, at: fixed,
            lambda s, at: fixed,
            lambda s, at: (at.t % 3).astype(float),
            lambda s, at: wrapped(s.vectors[number][index(s, at)], 4),
            lambda s, at: wrapped(s.total[0], 4),
        )

    def case(self, count):
        number, index = self.vector(), self.index()
        return self.pick(
            lambda s, at: at.t % count,
            lambda s, at: (at.t + at.own) % count,
            lambda s, at: s.vectors[number][index(s, at)].astype(int) % count,
            lambda s, at: at.zero.astype(int),
        )

    def statements(self, count, depth):
        kinds = [self.pick(*self.kinds, *self.nestings * (depth < 2)) for _ in range(count)]
        chosen = [kind(depth + 1) if kind in self.nestings else kind() for kind in kinds]
        return lambda s, at: functools.reduce(lambda s, statement: statement(s, at), chosen, s)

    def update(self):
        number, index, amount = self.vector(), self.index(), self.amount()
        change = self.pick(
            *[lambda x, i, y: x.at[i].add(y)] * 4,
            lambda x, i, y: x.at[i].set(y),
            lambda x, i, y: x.at[i].max(y),
            lambda x, i, y: x.at[i].add(y, mode="clip"),
            lambda x, i, y: lax.dynamic_update_slice(x, jnp.full(1, y, float), (i,)),
            lambda x, i, y: lax.dynamic_update_slice(x, wrapped(x[:2] + y), (i,)),
            lambda x, i, y: x.at[jnp.array([i, i // 2])].add(y),
        )
        return lambda s, at: s.with_vector(number, change(s.vectors[number], index(s, at), amount(s, at)))

    def read(self):
        one, other, index = self.vector(), self.vector(), self.index()
        exponents = np.resize(np.float32(self.pick([3, 4], [0.5, 2, -1], [3])), self.size)
        if self.random.random() < 0.3:
            rough = self.pick(lambda x, y: jax.nn.sigmoid(x / 7 - y / 9), lambda x, y: (abs(x) / 7 + 1) ** exponents)
            return lambda s, at: s._replace(rough=s.rough + rough(s.vectors[one], s.vectors[other]))
        formula = self.pick(
            lambda x, y: jnp.floor(16 * jnp.sqrt(abs(x) + 1)),
            lambda x, y: jnp.floor((16 * x + 0.5) / (abs(y) + 1)),
            lambda x, y: ((16 * x).astype(int) // (y.astype(int) | 1)).astype(float),
        )
        use = self.pick(
            *[lambda x, i: x] * 3,
            lambda x, i: x.sum(),
            lambda x, i: x - x.min() + x.argmax(),
            lambda x, i: x[i] + x[::-1],
            lambda x, i: jnp.cumsum(x) - x.max(),
        )
        return lambda s, at: s.seen(use(formula(s.vectors[one], s.vectors[other]), index(s, at)))

    def stale_read(self):
        """A view of an array, or a formula of it, is read only after the array has been changed."""
        number, change = self.vector(), self.statements(1, 2)
        view = self.pick(lambda x: x, lambda x: x[::-1], lambda x: 2 * x + 1, lambda x: x[:1], jnp.sum)

        def statement(s, at):
            before, s = view(s.vectors[number]), change(s, at)
            return s.seen(before * wrapped(s.vectors[number]))

        return statement

    def alias(self):
        sources = [self.random.randrange(VECTORS) for _ in range(VECTORS)]
        sources = self.pick(sources, self.random.sample(range(VECTORS), VECTORS), [0, 0, 2], [1, 1, 2])
        return lambda s, at: s._replace(vectors=tuple(s.vectors[number] for number in sources))

    def rewrite(self):
        target, one, other, index = self.vector(), self.vector(), self.vector(), self.index()
        formula = self.pick(
            lambda x, y, i: x[::-1],
            lambda x, y, i: wrapped(x + y),
            lambda x, y, i: wrapped(x[::-1] - y),
            lambda x, y, i: wrapped(x - x[0] + y.sum()),
            lambda x, y, i: jnp.roll(x, i),
            lambda x, y, i: wrapped(jnp.cumsum(x)[::-1] + jnp.cumsum(y)),
            lambda x, y, i: jnp.concatenate([x[1:], y[:1]]),
            lambda x, y, i: x[y.astype(int) % len(x)],
            lambda x, y, i: x.at[1:].set(x[:-1]),
            lambda x, y, i: jnp.sort(x),
            lambda x, y, i: jnp.full_like(x, y[i]),
            lambda x, y, i: jnp.where(x > y, y, x[::-1]),
        )
        return lambda s, at: s.with_vector(target, formula(s.vectors[one], s.vectors[other], index(s, at)))

    def matrix(self):
        number, row, column = self.vector(), self.index(), self.index()
        change = self.pick(
            lambda m, x, i, j: (m.at[i].set(x), m[i]),
            lambda m, x, i, j: (m.at[i, j].add(1), x),
            lambda m, x, i, j: (m.at[:, j].set(m[::-1, 0]), m[i]),
            lambda m, x, i, j: (m.T.reshape(m.shape), x),
            lambda m, x, i, j: (wrapped(m + m[i] + x), x),
            lambda m, x, i, j: (m, wrapped(wrapped(m @ wrapped(x)) @ m)),
            lambda m, x, i, j: (m.ravel().at[j].add(1).reshape(m.shape), wrapped(m.sum(axis=0))),
            lambda m, x, i, j: lax.scan(lambda x, row: (row, wrapped(x + row)), x, m)[::-1],
        )

        def statement(s, at):
            matrix, vector = change(s.matrix, s.vectors[number], row(s, at), column(s, at))
            return s._replace(matrix=matrix).with_vector(number, vector)

        return statement

    def choose_arm(self):
        number = self.vector()
        return lambda s, at: s._replace(index=jnp.argmin(jnp.sqrt(abs(s.vectors[number]))) - at.t % 2)

    def branch(self, depth):
        count = self.pick(2, 2, 3)
        case, branches = self.case(count), [self.statements(self.pick(0, 1, 1, 2), depth) for _ in range(count)]
        return lambda s, at: lax.switch(case(s, at), branches, s, at)

    def branched_update(self):
        """Both branches change the same entry, each in its own way. They are given its place, or they know it."""
        number, index, case, fixed = self.vector(), self.index(), self.case(2), self.random.randrange(self.size)
        change = self.pick(
            lambda y, x, i: x.at[fixed].add(y),
            lambda y, x, i: x.at[i].add(y),
            lambda y, x, i: lax.dynamic_update_slice(x, x[:1] % 3 + y, (i,), allow_negative_indices=False),
        )
        branches = [functools.partial(change, 1.0), functools.partial(change, -2.0)]
        return lambda s, at: s.with_vector(number, lax.switch(case(s, at), branches, s.vectors[number], index(s, at)))

    def where(self, depth):
        case, change = self.case(2), self.statements(self.pick(1, 2), depth)

        def statement(s, at):
            return jax.tree.map(lambda x, y: x if x is y else jnp.where(case(s, at) > 0, x, y), change(s, at), s)

        return statement

    def loop(self, depth):
        """Some take no step at all, in some runs or in all."""
        body, fixed = self.statements(self.pick(1, 2, 3), depth), self.pick(0, 1, 2, 3)
        count = self.pick(lambda s, at: fixed, self.case(3))
        return lambda s, at: lax.fori_loop(0, count(s, at), lambda n, s: body(s, at._replace(t=at.t + n)), s)

    def guarded(self, depth):
        """A loop that would never end, in a loop or a branch that is never entered."""
        in_a_loop, body = self.pick(True, False), self.statements(1, depth)

        def statement(s, at):
            def climb(top):
                return lax.while_loop(lambda x: x < top, lambda x: x + at.stride, 0.0)

            def endless(s):
                return s.seen(lax.map(climb, jnp.arange(1.0, 3.0)).sum())

            if in_a_loop:
                return body(lax.while_loop(lambda s: s.total[0] * at.zero > 0, endless, s), at)
            return lax.cond(at.zero * at.t > 0, endless, lambda s: body(s, at), s)

        return statement


class Program:
    """``round`` takes a state and a ``Where``. ``first`` makes a state of a table with a row for each array."""

    def __init__(self, seed):
        self.generator = draw = Generator(seed)
        body, last = draw.statements(draw.pick(1, 2, 3, 4, 6), 0), draw.read()
        ending = draw.pick(*[draw.statements(0, 0)] * 2, draw.alias())
        self.round = lambda s, at: last(ending(body(s, at), at), at)
        self.table = np.random.default_rng(seed).integers(0, 8, (RUNS, VECTORS + draw.rows, draw.size)).astype("f4")

    def first(self, table):
        zeros = jnp.zeros(table.shape[1])
        return State(tuple(table[:VECTORS]), table[VECTORS:], table[0, 0].astype(int), zeros, zeros)

    def play(self, own, zero, stops, *leaves, stride=0):
        """As the engine does: from each stop to the next, and with a reading at each."""

        def stretch(state, bounds):
            state = lax.fori_loop(
                *bounds, lambda t, state: self.round(state, Where(jnp.asarray(t), own, zero, zero + stride)), state
            )
            return state, state.total

        state = State(tuple(leaves[:VECTORS]), *leaves[VECTORS:])
        return lax.scan(stretch, state, (stops[:-1], stops[1:]))


def check(seed, on=None):
    """The kernel must agree with plain JAX, with its plain build, and with itself when it is paused.

    ``on`` is a target to take the place of the one that is drawn.
    """
    program = Program(seed)
    pick = program.generator.pick
    own, zero = np.arange(RUNS, dtype="i4") % 11 - 2, np.zeros(RUNS, "f4")
    table, stops = program.table, np.int32([0, 0, 5, 12])
    leaves = [*table.swapaxes(0, 1)[:VECTORS], table[:, VECTORS:], own[::-1], *np.zeros((2, *table[:, 0].shape), "f4")]

    def plain_jax(*arrays):  # XLA too may lift a loop past its guard, so it gets one that ends.
        return lax.map(lambda x: program.play(x[0], x[1], stops, *x[2:], stride=1), arrays)

    target = pick(host(), host(), host().with_tile(8), host().laid_out_like(nvidia((9, 0))))
    target = on or dataclasses.replace(target, limit=pick(target.limit, target.limit, 2), effort=pick(0, 2))
    steps = ~pick(PLAIN, PLAIN, PLAIN, *Step)
    arguments, shared = [own, zero, stops, *leaves], pick((2,), (1, 2))
    arguments[1] = zero[0] if 1 in shared else zero

    kernel = compiled(program.play, *arguments, shared=shared, target=target, steps=steps)
    found = kernel(*arguments)
    assert_same_bits(
        found, compiled(program.play, *arguments, shared=shared, target=one_at_a_time(), steps=PLAIN)(*arguments)
    )

    paused = leaves
    for bounds in ([0, 1, 1, 1], [1, 2, 4, 7], [7, 7, 7, 12]):
        paused = jax.tree.leaves(kernel(*arguments[:2], np.int32(bounds), *paused)[0])
    assert_same_bits(paused, found[0])

    def differing(found, expected):
        ours, theirs = (jax.tree.leaves((x._replace(rough=None), y)) for x, y in (found, expected))
        wrong = [x != np.asarray(y) for x, y in zip(ours, theirs, strict=True)]
        wrong.append(~np.isclose(found[0].rough, expected[0].rough, rtol=1e-4, atol=1e-6))
        return np.flatnonzero(np.any([x.reshape(len(x), -1).any(axis=1) for x in wrong], axis=0))

    doubted = differing(found, jax.jit(plain_jax)(own, zero, *leaves))[:3]
    if len(doubted):  # XLA has faults of its own: that of JAX 0.10 may shift an array in place, over itself.
        with jax.disable_jit():
            expected = plain_jax(*(jnp.asarray(x[doubted]) for x in (own, zero, *leaves)))
        assert not len(differing(jax.tree.map(lambda x: x[doubted], found), expected)), "It is not equal to plain JAX."


def main(first, stop):
    failed = []
    for seed in range(first, stop):
        try:
            check(seed)
        except Exception:
            failed.append(seed)
            print(f"Seed {seed} fails: {traceback.format_exc(limit=-3)}", flush=True)
        if seed % 50 == 0:
            jax.clear_caches()
    print(f"{stop - first - len(failed)} passed, {len(failed)} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
