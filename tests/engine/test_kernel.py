"""The kernel against plain JAX, on small programs and hostile inputs."""

import dataclasses
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from jax import lax

import jaxbandits as jb
from jaxbandits._engine import lanes
from jaxbandits._study.study import prepare
from tests import games
from tests.engine.kernels import LAYOUTS, in_kernel
from tests.engine.operations import SUPPORTED, UNSUPPORTED, K
from tests.helpers import TWO_ARMS, Always, quick_only

pytestmark = pytest.mark.values
NUMBERS = jnp.array([0, 0, 1, 1, -1, 0.5, -2.25, 3, 7, 0.125, 2, -0.5, 1.5, 4, 0.25, np.inf, -np.inf, np.nan])


def inputs(key):
    """Ties, infinities and NaN among the numbers; negative and out-of-range indices."""
    keys = jax.random.split(key, 5)
    x, m = (jax.random.choice(k, NUMBERS, shape) for k, shape in zip(keys, [(K,), (3, K)], strict=False))
    return (
        x,
        m,
        jax.random.randint(keys[2], (), -K - 2, K + 3),
        jax.random.randint(keys[3], (K,), -K - 2, K + 3),
        keys[4],
    )


INPUTS = jax.vmap(inputs)(jax.random.split(jax.random.key(0), 256))


def assert_agrees(function, *arrays, tolerance=1e-5, shared=()):
    """With plain JAX to a tolerance, and with itself in every layout to the bit."""
    expected = jax.jit(jax.vmap(function, [None if i in shared else 0 for i in range(len(arrays))]))(*arrays)
    first, *others = (in_kernel(function, *arrays, target=x, shared=shared) for x in LAYOUTS.values())
    for mine, theirs, *again in zip(*map(jax.tree.leaves, (first, expected, *others)), strict=True):
        assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype)
        if mine.dtype.kind == "f":
            np.testing.assert_allclose(mine, theirs, rtol=tolerance, atol=tolerance)
        for other in again + [theirs] * (mine.dtype.kind != "f"):
            np.testing.assert_array_equal(mine, other)


@pytest.mark.parametrize("name", SUPPORTED)
def test_an_operation_gives_what_jax_does(name):
    assert_agrees(SUPPORTED[name], *INPUTS)


@pytest.mark.parametrize("name", ["at_row", "branching", "index_pairs", "nested", "swapping"])
def test_so_it_does_where_only_some_operands_differ_between_runs(name):
    x, m, i, js, key = INPUTS
    assert_agrees(SUPPORTED[name], x[1], m[1], i, js, key, shared=(0, 1))
    assert_agrees(SUPPORTED[name], x, m, np.int32(2), js[1], key, shared=(2, 3))


@pytest.mark.parametrize("dtype", quick_only(["int32", "uint32", "int8", "uint16", "int64", "uint64"], 0, 1))
def test_integers_overflow_shift_and_divide_by_zero_as_in_xla(dtype):
    info = np.iinfo(dtype)
    edges = [info.min, info.min + 1, 0, 1, 2, 7, info.bits - 1, info.bits, 100, info.max] + [-1, -7] * (info.min < 0)
    pairs = np.array(list(itertools.product(edges, repeat=2)), dtype)
    shifts = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic

    def every(x, y):
        both = (f(x, y) for f in (lax.div, lax.rem, lax.mul, lax.min, lax.lt, jnp.floor_divide, *shifts))
        return *both, lax.clz(x), lax.population_count(x), lax.sign(x), -x, ~x, x // 7, x.astype(float)

    with jax.enable_x64(info.bits == 64):
        assert_agrees(every, *pairs.T, tolerance=0)


@pytest.mark.parametrize("x64", [False, True])
def test_floats_round_and_saturate_as_in_xla(x64):
    sizes = [0, 0.49999997, 0.5, 1.5, 2.5, 127.9, 300, 2**31 - 128, 2**31, 2**32, 1e19, 3e19, np.inf, np.nan]

    def every(x):
        kinds = ["int8", "uint8", "int32", "uint32", "bool"] + ["int64", "uint64"] * x64
        return *map(x.astype, kinds), jnp.round(x), lax.round(x), jnp.ceil(x), jnp.sign(x), jnp.maximum(x, 1)

    with jax.enable_x64(x64):
        assert_agrees(every, np.r_[sizes, np.negative(sizes)], tolerance=0)


@pytest.mark.parametrize("x64", [False, True])
def test_draws_have_jaxs_own_bits(x64):
    def draws(key):
        keys = jax.random.split(key, (2, 3))
        folded = jax.vmap(jax.random.fold_in)(keys[0], jnp.arange(3) - 1)
        each = jax.vmap(lambda x: jax.random.bits(x, (5, 7)))(folded)
        seeded = jax.random.key_data(jax.random.key(each[0, 0, 0].astype(int)))
        return each, seeded, jax.random.key_data(keys), jax.random.bits(key, (9,), jnp.uint8)

    with jax.enable_x64(x64):
        assert_agrees(draws, INPUTS[-1])


@pytest.mark.parametrize("length", quick_only([1, 2, 3, 5, 8, 13, 16, 17, 100, 1025], 3, 8))
def test_a_sort_of_any_length_is_stable(length):
    values = np.random.default_rng(0).integers(0, length, (64, length))
    np.testing.assert_array_equal(in_kernel(jnp.argsort, values), np.argsort(values, kind="stable"))


def test_factors_and_solves_match_numpy():
    matrices = np.random.default_rng(0).normal(size=(40, 2, 9, 9)).astype(np.float32)
    grams = matrices @ matrices.mT + np.eye(9, dtype=np.float32)
    factors, solutions = in_kernel(
        lambda a, b: (jnp.linalg.cholesky(b), jnp.linalg.solve(b[:, ::-1], a)), matrices, grams
    )
    np.testing.assert_allclose(factors, np.linalg.cholesky(grams.astype(float)), atol=1e-4)
    np.testing.assert_allclose(solutions, np.linalg.solve(grams[..., ::-1, :].astype(float), matrices), atol=1e-4)


def test_a_long_chain_of_formulas_compiles():
    def chain(x):
        for _ in range(600):
            x = x[::-1] + 1
        return x

    np.testing.assert_array_equal(in_kernel(chain, np.eye(20)), np.eye(20) + 600)


def test_loops_are_merged_only_where_each_step_needs_no_later_one():
    def passes(x):
        totals = jnp.cumsum(scaled := jnp.exp(x))
        return scaled.sum(), (scaled * totals).max(), (scaled / scaled.sum() * totals[::-1]).min(), totals - totals[0]

    assert_agrees(passes, np.random.default_rng(0).normal(size=(40, 50)).astype(np.float32), tolerance=1e-4)


@pytest.mark.parametrize("name", ["SDA, last block", "UCB, random delay", "LUCB", "GLRKLUCB", "Blocked(Exp3)"])
def test_no_round_copies_a_history(name):
    policy, env = games.GAMES[name]
    policy = policy.replace(capacity=50_000) if hasattr(policy, "capacity") else policy
    env = jb.envs.Delayed(getattr(env, "env", env), delay=9, distribution="geometric", max_delay=50_000)
    group = prepare(policy, env, horizon=1, runs=1).batches[0].group
    kernel = lanes.kernels(lanes.traced(group.signature, 1), (False,) * len(group.columns), LAYOUTS["gpu"])[1]
    assert kernel.scratch < LAYOUTS["gpu"].tile * 4 * 50_000 // 8


def test_a_long_sum_keeps_its_digits():
    sums = in_kernel(lambda x: (jnp.full(10**6, x).sum(), jnp.full(10**6, x).cumsum()[-1]), np.float32([0.1]))
    np.testing.assert_allclose(np.ravel(sums), 1e5, rtol=1e-7)  # In float32 it would be 100,958.


@pytest.mark.parametrize("shape", [(129,), (1003,), (37, 11)])
def test_a_long_sum_has_every_term_once(shape):
    terms = np.random.default_rng(0).integers(-99, 99, (40, *shape)).astype(np.float32)
    assert_agrees(lambda x, y: (x.sum(), y.sum(), jnp.vdot(x, y)), terms, terms[0], tolerance=0, shared=(1,))


def test_a_float_that_is_only_partly_held_in_range_still_saturates():
    def held(x, low, high):
        x = jnp.where(x > low, x, low)
        return jnp.where(x < high, x, high).astype(jnp.int32)

    def every(x):
        crossed = jnp.where((y := jnp.where(x < 0, x, 0)) < 9, y, 9).astype(jnp.int32)
        return held(x, -5, 2**30), held(x, -3e9, 9), held(x, 0, 2.0**31), crossed

    assert_agrees(every, np.float32([0.5, -7, 2**31, 4e9, -4e9, np.inf, -np.inf, np.nan]), tolerance=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_never_enters_a_branch_that_it_does_not_take(layout):
    def to_zero(n):  # From an odd number, this never ends.
        return lax.while_loop(lambda x: x[0] != 0, lambda x: (x[0] - 2, x[1] + 1), (n, 0))[1]

    for numbers in (np.arange(40), 2 * np.arange(40) + 1):
        halves = in_kernel(lambda n: lax.cond(n % 2 == 0, to_zero, jnp.negative, n), numbers, target=LAYOUTS[layout])
        np.testing.assert_array_equal(halves, np.where(numbers % 2, -numbers, numbers // 2))


def run_steps(steps, x, m, i, js, key):
    """Each step takes the last one's result as the vector, the matrix or the indices."""
    for name, target in steps:
        # A coarse grid keeps sums exact, so that the order of additions cannot tip a comparison.
        y = jnp.floor(8 * (SUPPORTED | UNSUPPORTED)[name](x, m, i, js, key).astype(float).ravel() + 0.377) / 8
        y = jnp.resize(jnp.where(jnp.isfinite(y), jnp.clip(y, -16, 16), y), 3 * K)
        if target == "x":
            x = y[:K]
        elif target == "m":
            m = y.reshape(3, K)
        else:
            js = jnp.clip(jnp.nan_to_num(y[:K]), -6, 6).astype(int)
            i = js[0]
    return x + js, m


@pytest.mark.parametrize("examples", [6, pytest.param(150, marks=pytest.mark.slow)])
def test_generated_programs_give_what_jax_does(examples):
    steps = st.tuples(st.sampled_from(list(SUPPORTED)), st.sampled_from("xxmi"))

    @settings(max_examples=examples)
    @given(st.lists(steps, min_size=2, max_size=6), st.sampled_from([1, 3, 4, 12]), st.sampled_from([1, 4, 32]))
    def check(steps, limit, tile):
        def twice(x, m, i, js, key):
            return lax.fori_loop(0, 1 + i % 2, lambda _, carry: run_steps(steps, *carry, i, js, key), (x, m))

        target = dataclasses.replace(LAYOUTS["registers"].with_tile(tile), limit=limit)
        np.testing.assert_equal(
            in_kernel(twice, *INPUTS, target=target), jax.device_get(jax.jit(jax.vmap(twice))(*INPUTS))
        )

    check()


class Program(jb.Metric):
    steps: tuple = jb.static()
    name = "program"
    dims = ("entry",)

    def init(self, turn):
        return jnp.zeros(K)

    def update(self, state, turn):
        return run_steps(self.steps, *jax.tree.map(lambda values: values[turn.t], INPUTS))[0]


@pytest.mark.parametrize("engine", ["auto", pytest.param("lanes", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", quick_only(UNSUPPORTED, 1, 2))
def test_what_has_no_rule_is_played_by_vmap_and_its_line_is_named(name, engine):
    steps = (("sort", "x"), (name, "x"))
    with pytest.warns(UserWarning, match="no rule"):
        result = jb.simulate(Always(), TWO_ARMS, horizon=2, runs=1, metrics=[Program(steps=steps)], engine=engine)
    np.testing.assert_array_equal(result.final["program"][0], run_steps(steps, *(x[2] for x in INPUTS))[0])
    (reason,) = result.provenance["fallbacks"]
    assert result.provenance["engines"] == ["vmap"]
    assert f"at operations.py:{UNSUPPORTED[name].__code__.co_firstlineno} " in reason


def test_what_has_no_rule_does_not_matter_if_nothing_uses_it():
    class Idle(Always):
        def select(self, state, key, obs):
            return state, (0, jnp.fft.fft(jnp.ones(4) * obs.t))[0]

    assert jb.simulate(Idle(), TWO_ARMS, horizon=2, runs=1).provenance["engines"] == ["lanes"]


def test_a_large_network_goes_to_vmap_unless_the_kernel_is_asked_for():
    class Network(jb.Policy):
        def select(self, state, key, obs):
            return state, jnp.argmin((jax.random.normal(key, (128,)) @ np.eye(128, dtype=np.float32))[:2])

    with pytest.warns(UserWarning, match="large matrices"):
        auto, lanes = (jb.simulate(Network(), TWO_ARMS, horizon=9, runs=9, engine=x) for x in ("auto", "lanes"))
    assert (auto.provenance["engines"], lanes.provenance["engines"]) == (["vmap"], ["lanes"])
    assert "large matrices" in auto.provenance["fallbacks"][0]
    assert auto.final.equals(lanes.final)


def test_a_debug_print_is_not_lost(capsys):
    class Chatty(jb.Policy):
        def select(self, state, key, obs):
            jax.debug.print("round {}", obs.t)
            return state, 0

    with pytest.warns(UserWarning, match="no rule"):
        jb.simulate(Chatty(), TWO_ARMS, horizon=2, runs=1, engine="lanes")
    jax.effects_barrier()
    assert capsys.readouterr().out.split("\n") == ["round 1", "round 2", ""]
