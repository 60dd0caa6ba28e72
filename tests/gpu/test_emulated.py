"""The kernel's real PTX, executed by the mock driver, against the CPU."""

import itertools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxbandits as jb
from jaxbandits._engine import blocks, choice, lanes, mapped, plan, program, race
from jaxbandits._engine.kernel import cuda
from jaxbandits._engine.kernel.targets import nvidia
from jaxbandits._study.study import prepare
from jaxbandits._work import autosave, reading, resources
from jaxbandits.policies import UCB, Exp3
from tests import games
from tests.engine import programs, test_edges as edges
from tests.engine.kernels import assert_same_bits, in_kernel
from tests.environments import ENVIRONMENTS
from tests.games import StateBits
from tests.gpu.assembler import assembled, ptx_of
from tests.helpers import EASY, TWO_ARMS, Always, assert_same, quick_only

GAMES = games.GAMES | {f"{type(x).__name__} {i}": (jb.policies.Uniform(), x) for i, x in enumerate(ENVIRONMENTS)}
SOME = quick_only(GAMES, *map(list(GAMES).index, ["TsallisINF", "UCBGLM", "UCB, random delay"]))
H100 = nvidia((9, 0))
ON_THE_CARD = {"devices": 1, "progress": False}


def assert_played_by_the_card(result):
    assert [result.provenance[x] for x in ("platform", "engines", "fallbacks")] == ["gpu", ["lanes"], []]


@pytest.mark.parametrize("name", SOME)
@pytest.mark.parametrize("capability", [60, 90])
def test_a_games_ptx_assembles_and_rounds_each_operation_exactly(name, capability):
    pytest.importorskip("nvidia.cuda_nvcc")
    for ptx in ptx_of(*GAMES[name], card=capability):
        assert assembled(ptx, capability).registers > 0
        assert not re.findall(r"fma\.|approx|\.ftz|\.full|\b(?:add|sub|mul)\.f(?:32|64)|\bcall", ptx)
        # LLVM joins two comparisons by way of a least or greatest. A comparison cannot see the sign of its zero.
        for register in re.findall(r"\b(?:min|max)\.f(?:32|64)\s+(%\w+)", ptx):
            (_, *readers) = re.findall(rf"^\s*(\w+).*{register}\b", ptx, re.MULTILINE)
            assert set(readers) == {"setp"}


@pytest.mark.parametrize("name", SOME)
def test_it_gives_the_cpus_bits(name, card):
    def play():
        policy, env = GAMES[name]
        size = {"horizon": min(60, env.max_horizon or 60), "runs": 40, "checkpoints": 3}
        return jb.simulate(policy, env, metrics=["loss", StateBits()], run_curves=True, **size, **ON_THE_CARD)

    expected = play()
    card.used()
    assert_played_by_the_card(found := play())
    assert_same(found, expected)
    assert found.final["state"].values.tobytes() == expected.final["state"].values.tobytes()
    assert card.count("instructions") > 40 * 100


@pytest.mark.parametrize("seed", [pytest.param(x, marks=[pytest.mark.compiler] * (x > 202)) for x in range(200, 230)])
def test_so_does_a_generated_program(seed, card):
    programs.check(seed, on=H100)


@pytest.mark.parametrize("x64", [False, pytest.param(True, marks=pytest.mark.compiler)])
def test_so_does_every_rule_at_zeros_infinities_and_nan(x64, card):
    def every_rule(x):
        functions = [(getattr(lax, name), name in edges.BINARY.split()) for name in edges.NAMES if hasattr(lax, name)]
        results = [f(*x[: 1 + is_binary]) for f, is_binary in functions] + [f(x) for f in edges.OTHERS.values()]
        computed = x[0] / x[1] - x[2]
        return results, jnp.signbit(computed), jnp.copysign(1, -computed), computed.view(f"i{x.dtype.itemsize}")

    rows = np.array(list(itertools.product(edges.FEW, repeat=3)))
    with jax.enable_x64(x64):
        assert_same_bits(in_kernel(every_rule, rows, target=H100), in_kernel(every_rule, rows))


def test_a_choice_between_zeros_is_not_taken_for_the_least(card):
    found = in_kernel(
        lambda x: (jnp.where(x[0] < 0, x[0], 0), jnp.where(x[1] > -0.0, x[1], -0.0)), np.array([[-0.0, 0]]), target=H100
    )
    assert np.signbit(found).ravel().tolist() == [False, True]


def test_integers_that_are_only_moved_about_as_floats_keep_their_bits(card):
    def moved(x):
        return jnp.where(x[0] > 0, x.view(jnp.float32), x.view(jnp.float32)[::-1]).view(jnp.int32)

    x = np.int32([[1, -1, 2**31 - 1], [-5, -(2**22), 0]])
    for target in (None, H100):
        np.testing.assert_array_equal(in_kernel(moved, x, target=target), [x[0], x[1, ::-1]])


def test_a_v100_gets_code_that_it_can_load(card, monkeypatch):
    monkeypatch.setenv("MOCK_CAPABILITY", "70")
    card.used()
    assert_played_by_the_card(jb.simulate(UCB(), TWO_ARMS, horizon=5, runs=3, **ON_THE_CARD))


def test_readings_that_stay_on_the_card_give_the_same_curves(card, monkeypatch):
    def play():
        env = jb.envs.Bernoulli.from_gap(num_arms=3, gap=jb.Sweep("gap", [0.25, 0.5, 1], independent=True))
        options = {"metrics": ["regret", "pulls"], "quantiles": True, "checkpoints": 5, "run_curves": True}
        return jb.simulate(Exp3(), env, horizon=jb.Sweep("T", [7, 20]), runs=700, **options, **ON_THE_CARD)

    expected = play()
    card.used()
    monkeypatch.setattr(lanes, "_MOST_FETCHED", 0)
    monkeypatch.setattr(plan, "_ACCELERATOR_WIDTH", 2048)
    assert_played_by_the_card(found := play())
    assert_same(found, expected)
    assert found.histograms.equals(expected.histograms)


def test_so_do_those_that_xla_adds_up(monkeypatch):
    def play():
        env = jb.envs.Bernoulli.from_gap(num_arms=40, gap=jb.Sweep("gap", [0.25, 0.5, 1], independent=True))
        return jb.simulate(Always(arm=1), env, horizon=50, runs=700, metrics=["loss", "pulls"], engine="vmap")

    expected = play()
    monkeypatch.setattr(reading, "_platform", lambda values: "gpu")
    assert_same(play(), expected)


def rewrite(monkeypatch, pattern, replacement):
    """Plants a fault in every PTX that is loaded."""
    loaded = cuda.Card.loaded
    monkeypatch.setattr(cuda.Card, "loaded", lambda self, ptx: loaded(self, re.sub(pattern, replacement, ptx)))


def assert_the_cpu_takes_over(card, words, policy, env, **size):
    expected = jb.simulate(policy, env, **size, **ON_THE_CARD)
    card.used()
    with pytest.warns(UserWarning, match=f"On Mock card.*{words}.*the CPU plays") as told:
        found = jb.simulate(policy, env, **size, **ON_THE_CARD)
    assert found.provenance["fallbacks"] == [str(x.message) for x in told]
    assert found.provenance["platform"] == "cpu and gpu"
    assert_same(found, expected)


@pytest.mark.parametrize(
    "env",
    [EASY, jb.envs.Bernoulli.from_gap(num_arms=40, gap=0.25), jb.envs.Delayed(EASY, delay=50)],
    ids=["8 arms", "40 arms", "a delay of 50"],
)
def test_a_kernel_without_its_square_roots_is_caught(env, card, monkeypatch):
    rewrite(monkeypatch, rb"sqrt\.rn\.f32", b"mov.b32")
    monkeypatch.setattr("jaxbandits._engine.replay._FREE_SECONDS", -np.inf)  # The compulsory stretches must do.
    monkeypatch.setattr("jaxbandits._engine.replay._SECONDS_PER_STRETCH", 0)
    size = {"horizon": 3000, "runs": 32, "checkpoints": 1, "metrics": ["pseudo_regret"]}
    assert_the_cpu_takes_over(card, "other values", UCB(), env, **size)


def test_every_study_is_checked_and_so_is_its_last_block(card, monkeypatch):
    size, start = {"horizon": 20, "runs": 2000, "metrics": ["loss"]}, lanes._Program.start
    card.used()
    monkeypatch.setattr(plan, "_ACCELERATOR_WIDTH", 1024)
    expected = jb.simulate(UCB(), TWO_ARMS, **size, **ON_THE_CARD)

    def wrong_late_runs(self, inputs, games, runs):
        return start(self, inputs, games, runs if self.plan.on_cpu else runs + (runs > 1500))

    monkeypatch.setattr(lanes._Program, "start", wrong_late_runs)
    with pytest.warns(UserWarning, match="other values"):
        assert_same(jb.simulate(UCB(), TWO_ARMS, **size, **ON_THE_CARD), expected)


def test_a_kernel_that_cannot_be_loaded_is_told_with_the_drivers_words(card, monkeypatch):
    monkeypatch.setenv("MOCK_REFUSES", "1")
    assert_the_cpu_takes_over(card, "INVALID_PTX.*The mock refuses", UCB(), TWO_ARMS, horizon=30, runs=5)


def test_so_is_one_that_strays_from_its_memory(card, monkeypatch):
    rewrite(monkeypatch, rb"%ctaid\.x", b"99")
    assert_the_cpu_takes_over(card, "ILLEGAL_ADDRESS", UCB(), TWO_ARMS, horizon=30, runs=5)


def test_the_cpu_goes_on_from_where_a_failed_card_had_saved_its_runs(card, monkeypatch, tmp_path):
    restored, restore = [], blocks.Block.restore
    monkeypatch.setattr(blocks.Block, "restore", lambda *x: restored.append(x[2]) or restore(*x))
    monkeypatch.setattr(autosave, "_LEAST_PAUSE", 0)
    monkeypatch.setattr(program, "_SECONDS_PER_CALL", 0)
    monkeypatch.setenv("MOCK_FAULT_AT", "12")
    expected = jb.simulate(UCB(), EASY, horizon=30, runs=5)
    card.used()
    with pytest.warns(UserWarning, match="ILLEGAL_ADDRESS"):
        assert_same(jb.simulate(UCB(), EASY, horizon=30, runs=5, directory=tmp_path, **ON_THE_CARD), expected)
    assert len(restored) == 1
    assert 1 <= restored[0] <= 10


@pytest.mark.parametrize(
    ("runs", "cards", "threads"),
    [(5000, 1, [5024]), (1_100_000, 1, [550_016] * 2), (4096, 2, [2048] * 2), (600, 2, [608])],
)
def test_few_threads_are_spare(runs, cards, threads, card, monkeypatch):
    card.used()
    monkeypatch.setattr(plan, "room_for", lambda *_: 2**36)
    group = prepare(UCB(), EASY, horizon=9, runs=1, metrics=["pseudo_regret"]).batches[0].group
    found = choice.planned(group, "lanes", runs, resources.chosen_devices(None) * cards)
    size = found.block_size(9, runs)
    assert [size] * -(-runs // size) == threads


def test_a_studys_programs_are_in_flight_together_and_leave_no_memory_behind(card):
    def play():
        policies = {"ucb": UCB(), "exp3": Exp3(), "greedy": jb.policies.Greedy()}
        return jb.simulate(policies, EASY, horizon=1000, runs=70, metrics=["loss"], **ON_THE_CARD)

    card.used()
    play()
    cuda.free_spare_memory()
    before = card.count("bytes")
    assert_played_by_the_card(play())
    assert (card.count("most_in_flight"), card.count("threads")) == (3, 96)
    assert card.count("bytes") - before < 2**16


def test_a_small_study_never_touches_the_card(card):
    card.used()
    assert jb.simulate(UCB(), EASY, horizon=1000, runs=64).provenance["platform"] == "cpu"
    assert not card.count("launches")


def test_a_batch_goes_where_the_measurement_says(card, monkeypatch):
    def play():
        return jb.simulate({"ucb": UCB(), "exp3": Exp3()}, EASY, horizon=300, runs=64, metrics=["loss"])

    def with_a_fast_card_for_ucb(group, *arguments):
        speed = measured(group, *arguments)
        is_fast = isinstance(group.signature.game.policy, UCB) and not arguments[2]().plan.on_cpu
        return race._Speed(0, 0) if is_fast else speed

    card.used()
    monkeypatch.setattr(race, "_SECONDS_TO_COMPILE_FOR_A_CARD", 0)
    expected, measured = play(), race._measured
    assert card.count("launches")
    assert expected.provenance["platform"] == "cpu"  # The mock is hundreds of times slower.
    race._speeds.clear()
    monkeypatch.setattr(race, "_measured", with_a_fast_card_for_ucb)
    found = play()
    assert found.provenance["platform"] == "cpu and gpu"
    assert_same(found, expected)


@pytest.mark.parametrize("system", [("Darwin", "arm64"), ("Windows", "AMD64"), ("Linux", "aarch64")])
def test_on_a_system_that_the_tests_do_not_cover_a_built_in_game_is_checked_too(system, monkeypatch):
    group = prepare(UCB(), EASY, horizon=1, runs=1).batches[0].group
    monkeypatch.setattr(choice.platform, "system", lambda: system[0])
    monkeypatch.setattr(choice.platform, "machine", lambda: system[1])
    builds = choice.builds_for(group.signature, choice.planned(group, "lanes", 1, tuple(jax.devices("cpu"))))
    assert [x.plan.target.effort for x in builds] == [2, 0]


def test_a_tpu_gets_vmap_and_the_reason(card):
    card.used("tpu")
    provenance = jb.simulate(UCB(), TWO_ARMS, horizon=3, runs=2).provenance
    assert provenance["engines"] == ["vmap"]
    assert "not on tpu" in provenance["fallbacks"][0]


@pytest.mark.parametrize("name", quick_only(games.GAMES, list(GAMES).index("TsallisINF")))
def test_every_policy_lowers_for_accelerators_under_vmap(name):
    group = prepare(*GAMES[name], horizon=1, runs=1).batches[0].group
    for traced in mapped.traced(group.signature, choice.planned(group, "vmap", 1024, tuple(jax.devices()[:1]))):
        for platform in ("cuda", "tpu"):
            text = traced.lower(lowering_platforms=(platform,)).as_text()
            assert not any(word in text for word in ("xla_cpu", "callback", "lapack"))
