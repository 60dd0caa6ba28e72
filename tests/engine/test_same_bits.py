"""A run's values depend on the seed alone, and each round is the one that plain JAX plays."""

import dataclasses
import hashlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits._engine import lanes, loops, plan
from jaxbandits._engine.kernel import compile_kernel, operations
from jaxbandits._engine.kernel.targets import Target, host, nvidia
from jaxbandits._engine.keys import as_numbers
from jaxbandits._study.study import prepare
from jaxbandits.policies import UCB, Exp3, Thompson, TsallisINF
from tests import games
from tests.engine.kernels import LAYOUTS, in_kernel
from tests.environments import ENVIRONMENTS
from tests.games import StateBits
from tests.helpers import EASY, quick_only

MANY = jb.envs.Bernoulli.from_gap(num_arms=200, gap=0.125)
LOGISTIC = jb.envs.RandomLinear(num_arms=5, theta=[0.5, -1, 0.25, 0], link="logistic")
COUNTS = jb.envs.Linear(actions=np.eye(3), theta=[0, 2, 3], link="poisson")
#: Changing one of these digests changes users' results, so it belongs in the changelog.
PINNED = {
    "tsallis": (TsallisINF(), EASY, False, "bfd845453bb3ec00"),
    "thompson": (Thompson(), EASY, False, "25a97cd3abd03b64"),
    "ucb": (UCB(sigma=1), jb.envs.Gaussian(mean_losses=np.arange(20) / 16), False, "58b05e1298c77d15"),
    "exp3": (Exp3(), MANY, False, "87d3178cedd5e8a0"),
    "laplace": (jb.policies.LaplaceThompson(capacity=300), LOGISTIC, False, "646189255c01152a"),
    "poisson": (UCB(sigma=3), COUNTS, False, "d0126ad4e096dac3"),
    "float64": (jb.policies.KLUCB(), jb.envs.Beta(mean_losses=[0.25, 0.5, 0.375]), True, "69d7994433e36e32"),
}
# Processors that any x86-64 one with AVX2 can stand in for. The last has our text for AVX-512.
OLDER = [
    Target(host().triple, "x86-64", features, tile, tile)
    for features, tile in [("", 4), ("+avx2,+fma", 16), ("+avx2,+avx512f,-avx512f", 32)]
]
TARGETS = [*LAYOUTS.values(), *(OLDER if "+avx2" in host().features else [])]
GAMES = games.GAMES | {type(env).__name__: (jb.policies.Uniform(), env) for env in ENVIRONMENTS}


def digest_of(name):
    policy, env, x64, _ = PINNED[name]
    with jax.enable_x64(x64):
        result = jb.simulate(policy, env, horizon=300, runs=40, seed=11, metrics=["regret", "pulls", StateBits()])
    assert result.provenance["engines"] == ["lanes"]
    return hashlib.sha256(b"".join(x.values.tobytes() for x in result.final.values())).hexdigest()[:16]


@pytest.mark.values
@pytest.mark.parametrize("name", PINNED)
def test_runs_have_their_pinned_bits(name):
    assert digest_of(name) == PINNED[name][-1]


@pytest.mark.parametrize("name", quick_only(PINNED, 0, 1))
@pytest.mark.parametrize("target", TARGETS[1:], ids=lambda x: f"{x.cpu}-{x.lanes}")
def test_so_they_have_at_every_width_and_on_older_processors(name, target, monkeypatch):
    def plan_for(*arguments):
        return dataclasses.replace(plan.plan_for(*arguments), target=target, tile=target.tile, width=64)

    monkeypatch.setattr("jaxbandits._engine.choice.plan_for", plan_for)
    with jax.default_device(jax.devices("cpu")[0]):
        assert digest_of(name) == PINNED[name][-1]


@pytest.mark.parametrize(
    ("target", "fused"),
    [
        (Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f"), "vfmadd"),
        (Target("x86_64-pc-windows-msvc", "haswell", "+avx2"), "vfmadd"),
        (Target("aarch64-unknown-linux-gnu", "neoverse-n1"), "fmla"),
        (Target("arm64-apple-darwin", "apple-m1"), "fmla"),
        (nvidia((9, 0)), "fma."),
    ],
    ids=lambda x: getattr(x, "cpu", ""),
)
def test_other_machines_get_code_without_a_fused_multiply_add(target, fused, monkeypatch):
    import llvmlite.binding as llvm

    monkeypatch.setattr(llvm.TargetMachine, "emit_object", lambda self, x: self.emit_assembly(x).encode())
    monkeypatch.setattr("jaxbandits._engine.kernel.cache.kept", lambda source, make: make())
    group = prepare(Thompson(), EASY, horizon=1, runs=1).batches[0].group
    text = lanes.kernels(lanes.traced(group.signature, 1), (False,) * len(group.columns), target)[1].code.decode()
    assert "sqrt" in text
    assert fused not in text


@pytest.mark.parametrize("tile", [1, 32])
def test_arm_gets_no_least_of_two_in_place_of_a_choice_since_their_zeros_differ(tile, monkeypatch):
    import llvmlite.binding as llvm

    monkeypatch.setattr(llvm.TargetMachine, "emit_object", lambda self, x: self.emit_assembly(x).encode())
    monkeypatch.setattr("jaxbandits._engine.kernel.cache.kept", lambda source, make: make())
    block = operations(jax.make_jaxpr(lambda x, y: jnp.where(x < 0, x, 0) / jnp.where(y > 0, y, 0))(1.0, 1.0))
    target = Target("aarch64-unknown-linux-gnu", "neoverse-n1").with_tile(tile)
    text = compile_kernel(block, [True, False], [0], target).code.decode()
    assert "fdiv" in text
    assert "fmin" not in text
    assert "fmax" not in text


@pytest.mark.values
@pytest.mark.parametrize("name", quick_only(GAMES, *map(list(GAMES).index, ["TsallisINF", "UCB, random delay"])))
def test_each_round_is_what_plain_jax_makes_of_the_same_state(name):
    """Whole runs cannot be compared, since one last digit sooner or later changes an arm."""
    group = prepare(*GAMES[name], horizon=1, runs=1).batches[0].group
    signature, inputs = group.signature, [jnp.asarray(as_numbers(x.values)) for x in group.columns]
    runs = np.arange(96, dtype=np.uint32)
    played = np.int32(runs * min(60, GAMES[name][1].max_horizon or 60) // len(runs))

    def both(run, played, *state):
        return loops.start(signature, inputs, run), loops.play(signature, inputs, run, state, played, played + 1)

    def until(run, played):
        return loops.play(signature, inputs, run, loops.start(signature, inputs, run), np.int32(0), played)[0]

    states = in_kernel(until, runs, played)
    found, expected = in_kernel(both, runs, played, *states), jax.jit(jax.vmap(both))(runs, played, *states)
    agree = np.ones(len(runs), bool)
    for x, y in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        if x.dtype == np.uint32 and signature.game.spec.delay_range[1]:  # Feedback that waits is kept as its bits.
            close = np.abs(x.astype(int) - np.asarray(y, int)) <= 64
        else:
            close = np.isclose(x, y, 2e-3, 1e-4, equal_nan=True) if x.dtype.kind == "f" else x == np.asarray(y)
        agree &= close.reshape(len(runs), -1).all(axis=1)
    assert agree.mean() >= 0.95  # Scores that are equal but for rounding can tip either way.


def test_a_few_long_runs_get_a_narrow_tile_and_keep_their_bits(monkeypatch):
    tiles, plan_for = [], plan.plan_for
    monkeypatch.setattr("jaxbandits._engine.choice.plan_for", lambda *x: tiles.append(plan_for(*x)) or tiles[-1])
    with jax.default_device(jax.devices("cpu")[0]):
        wide = jb.simulate(TsallisINF(), EASY, horizon=300_000, runs=17).final["regret"]
        for runs, tile in ((1, 1), (3, 4)):
            narrow = jb.simulate(TsallisINF(), EASY, horizon=300_000, runs=runs).final["regret"]
            assert tiles[-1].tile == tile
            np.testing.assert_array_equal(narrow, wide[:runs])
