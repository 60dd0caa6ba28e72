"""A user's program is played by the plain build too, which takes over if the two differ."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits._engine import choice, lanes, replay
from jaxbandits._engine.inspection import watch
from jaxbandits._engine.kernel.steps import PLAIN, Step
from jaxbandits.policies import UCB
from tests import games
from tests.engine import programs
from tests.engine.planting import FAULTS, plant
from tests.environments import ENVIRONMENTS
from tests.games import StateBits
from tests.helpers import EASY, TWO_ARMS, assert_same, quick_only

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="A GPU's check has tests of its own.")
GAMES = games.GAMES | {f"{type(x).__name__} {i}": (jb.policies.Uniform(), x) for i, x in enumerate(ENVIRONMENTS)}
TOLD = "gave other values than its plain build.*the plain build plays"


def new_ucb():
    """One that this process has not played."""

    class Mine(UCB):
        pass

    return Mine()


@pytest.fixture
def replayed(monkeypatch):
    """The first and last round of each stretch that the plain build plays."""
    stretches, advance = [], lanes._Runs.advance

    def noted(self, played, stops, halt):
        if self._launch._kernel.target.effort == 0:
            stretches.append((played + 1, int(stops[-1])))
        return advance(self, played, stops, halt)

    monkeypatch.setattr(lanes._Runs, "advance", noted)
    return stretches


def spoil(monkeypatch, from_round, change=lambda x: x + (x.dtype.kind == "f")):
    """From then on, each call of the fast kernel ends with wrong numbers in the policy's state."""
    advance = lanes._Runs.advance

    def spoilt(self, played, stops, halt):
        values = advance(self, played, stops, halt)
        if self._launch._kernel.target.effort and stops[-1] >= from_round:
            for number in self._state[:3]:
                self._arguments[number][...] = change(self._arguments[number])
        return values

    monkeypatch.setattr(lanes._Runs, "advance", spoilt)


@pytest.mark.parametrize("name", [pytest.param(x, marks=[pytest.mark.compiler] * (x != "TsallisINF")) for x in GAMES])
def test_a_built_in_game_passes(name, monkeypatch, replayed):
    monkeypatch.setattr(choice, "needs_check", lambda signature: True)
    monkeypatch.setattr("jaxbandits._engine.trust._passed", {})
    policy, env = GAMES[name]
    horizon = min(2500, env.max_horizon or 2500, policy.max_horizon or 2500)
    provenance = jb.simulate(policy, env, horizon=horizon, runs=32).provenance
    assert (provenance["engines"], provenance["fallbacks"]) == (["lanes"], [])
    assert (replayed[0][0], replayed[-1][1]) == (1, horizon)


def test_only_a_users_code_is_checked_and_only_as_far_as_it_has_not_been(replayed):
    def stretches(policy, horizon, **options):
        replayed.clear()
        jb.simulate(policy, EASY, horizon=horizon, runs=40, **options)
        return replayed.copy()

    mine = new_ucb()
    assert not stretches(UCB(), 50)
    assert stretches(mine, 50)
    assert not stretches(mine.replace(c=3), 50, seed=1)
    assert stretches(mine, 500)[-1][1] == 500
    assert not stretches(new_ucb(), 50, engine="vmap")


def test_with_no_time_to_spare_it_still_goes_past_the_forced_pulls_and_the_delay(monkeypatch, replayed):
    monkeypatch.setattr(replay, "_FREE_SECONDS", -np.inf)
    monkeypatch.setattr(replay, "_SECONDS_PER_STRETCH", 0)
    env = jb.envs.Delayed(jb.envs.Bernoulli.from_gap(num_arms=300, gap=0.1), delay=200)
    jb.simulate(new_ucb(), env, horizon=20_000, runs=2, checkpoints=1)
    assert replayed[0][0] == 1
    assert replayed[-4:] == [(1001, 1004), (4001, 4004), (16_001, 16_004), (19_997, 20_000)]


@pytest.mark.parametrize("from_round", [1, 1900])
@pytest.mark.parametrize("threads", [1, 3])
def test_if_they_differ_the_plain_build_plays_every_run(from_round, threads, monkeypatch, tmp_path):
    def play(policy, **options):
        return jb.simulate(policy, TWO_ARMS, horizon=2000, runs=200, run_curves=True, threads=threads, **options)

    expected, mine = play(UCB()), new_ucb()
    spoil(monkeypatch, from_round)
    for options in ({"directory": tmp_path}, {}):  # The second call knows from the start.
        with pytest.warns(UserWarning, match=TOLD) as told:
            result = play(mine, **options)
        assert [x.filename for x in told] == [__file__]
        assert result.provenance["fallbacks"] == [str(told[0].message)]
        assert_same(result, expected)
    assert_same(stored := jb.load(tmp_path), expected)
    assert str(told[0].message) in str(stored)


def test_a_last_bit_or_the_sign_of_a_zero_is_a_difference_but_that_of_a_nan_is_not():
    one = np.float32([1, 0, np.nan])
    assert replay._same(one, np.float32([1, 0, -np.nan]))
    assert not replay._same(one, np.float32([1, -0.0, np.nan]))
    assert not replay._same(one, np.float32([1 + 2**-23, 0, np.nan]))
    assert not replay._same(one, np.float32([1, 0, 0]))


def test_a_fault_that_the_kernel_makes_is_not_blamed_on_the_user(monkeypatch):
    expected = jb.simulate(UCB(), TWO_ARMS, horizon=900, runs=5)
    monkeypatch.setattr(replay, "_FREE_SECONDS", -np.inf)
    monkeypatch.setattr(replay, "_SECONDS_PER_STRETCH", 0)
    spoil(monkeypatch, 500, lambda x: x * np.nan if x.dtype.kind == "f" else x)
    with pytest.warns(UserWarning, match=TOLD):
        assert_same(jb.simulate(new_ucb(), TWO_ARMS, horizon=900, runs=5), expected)


def test_training_is_checked_too(monkeypatch):
    expected = jb.train(UCB(), EASY, horizon=200)
    spoil(monkeypatch, 100)
    with pytest.warns(UserWarning, match=TOLD):
        found = jb.train(new_ucb(), EASY, horizon=200)
    jax.tree.map(np.testing.assert_array_equal, found.state, expected.state)


def test_a_round_too_large_to_copy_is_checked_by_a_build_that_copies_less(replayed):
    class Mine(jb.Policy):
        def select(self, state, key, obs):
            return state, (jnp.arange(10**9) % 2)[obs.t]

    assert jb.simulate(Mine(), TWO_ARMS, horizon=10, runs=2).final["pseudo_regret"].values.tolist() == [2.5, 2.5]
    assert replayed


def generated(seed):
    """A generated program, as a user's metric."""
    program = programs.Program(seed)

    class Generated(jb.Metric):
        name, dims = "generated", ("entry",)

        def init(self, turn):
            return program.first(jnp.asarray(program.table[0]))

        def update(self, state, turn):
            zero = (turn.t < 0).astype(float)
            return program.round(state, programs.Where(turn.t, turn.action.arm, zero, zero))

        def value(self, state):
            return state.total + state.rough

    return Generated()


@pytest.mark.compiler
@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught_and_does_no_harm(name, monkeypatch):
    def play(seed):
        return jb.simulate(jb.policies.Uniform(), EASY, horizon=30, runs=8, metrics=[generated(seed)], checkpoints=3)

    monkeypatch.setattr(watch, "slip_in", lambda *_: None)  # These programs index out of range on purpose.
    with monkeypatch.context() as planted, warnings.catch_warnings(record=True, action="always") as told:
        plant(planted, FAULTS[name])
        seed, found = next((seed, x) for seed in range(200) if (x := play(seed)).provenance["fallbacks"])
    assert "plain build" in str(told[-1].message)
    assert_same(found, play(seed))


@pytest.mark.parametrize("step", quick_only([*Step, ~PLAIN], len(Step)), ids=lambda x: x.name[:20])
@pytest.mark.parametrize("name", ["LinUCB", "SlidingWindowUCB"])
def test_a_step_can_be_switched_off_and_changes_no_bit(name, step, monkeypatch):
    def play():
        return jb.simulate(*GAMES[name], horizon=300, runs=9, metrics=["regret", StateBits()], checkpoints=3)

    expected, steps, compile_kernel = play(), set(), lanes.compile_kernel
    monkeypatch.setenv("JAXBANDITS_SKIP_STEPS", ",".join(x.name.lower() for x in step))
    monkeypatch.setattr(lanes, "compile_kernel", lambda *x: steps.add(x[-1]) or compile_kernel(*x))
    assert_same(play(), expected)
    assert ~step in steps or step == ~PLAIN
