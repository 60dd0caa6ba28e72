"""What each stage of ``benchmarks.accelerator`` checks or measures. A line that starts with FAILED fails the whole."""

import contextlib
import functools
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxbandits as jb
from benchmarks import textbook
from benchmarks.plain_code import PlainThompson
from benchmarks.problem import ENV, LEAN, POLICIES, machine, verdict
from benchmarks.timing import timed
from tests.environments import ENVIRONMENTS
from tests.games import GAMES, StateBits


class Sizes(NamedTuple):
    """A speed is of a call that takes at least ``seconds``, or that has reached the ``longest`` horizon."""

    few: int
    many: int
    arms: tuple[int, ...]
    horizon: int
    longest: int
    seconds: float
    one_game_in: int


SIZES = {"full": Sizes(4096, 2**20, (128, 1000), 300, 10**7, 0.5, 1), "tiny": Sizes(32, 64, (40,), 12, 4, 0, 60)}
#: In rounds a second on an H100, for the few runs and for the many.
GOALS = 1e9, 3e10
NAMES = "ucb", "tsallis", "thompson"


@contextlib.contextmanager
def trying(what: str) -> Iterator[None]:
    """A failure is told, and the stage goes on."""
    try:
        yield
    except Exception:
        print(f"FAILED: {what}\n{traceback.format_exc(limit=-3)}")


def on_card(policy: Any, env: jb.Environment, **options: Any) -> jb.Result:
    result = jb.simulate(policy, env, devices=1, progress=False, **options)
    if result.provenance["fallbacks"] and jax.default_backend() == "gpu":
        raise AssertionError(*result.provenance["fallbacks"])
    return result


def compare(name: str, policy: jb.Policy, env: jb.Environment, horizon: int, runs: int = 100) -> None:
    """With the CPU: bit for bit if the kernel plays, and otherwise in the mean."""
    size = {"horizon": min(horizon, env.max_horizon or horizon), "runs": runs, "metrics": ["loss", StateBits()]}
    with trying(f"{name} on the card"):
        found = on_card(policy, env, **size)
        expected = jb.simulate(policy, env, devices=jax.devices("cpu")[:1], progress=False, **size)
        if found.provenance["engines"] == ["lanes"]:
            assert all(x.values.tobytes() == expected.final[x.name].values.tobytes() for x in found.final.values())
            np.testing.assert_allclose(found.curves["loss"], expected.curves["loss"], 1e-9, 1e-9)
        gaps = (found.final["loss"] - expected.final["loss"]).values
        assert abs(gaps.mean()) <= 5 * gaps.std() / np.sqrt(runs) + 1e-3
        print(f"{name}: {'the same bits as' if found.provenance['engines'] == ['lanes'] else 'agrees with'} the CPU")


def with_arms(count: int) -> jb.Environment:
    return jb.envs.Bernoulli.from_gap(num_arms=count, gap=0.125)


def bits(sizes: Sizes) -> None:
    print(machine())
    for name in NAMES:
        compare(name, POLICIES[name], ENV, sizes.horizon)
    compare(f"ucb with {sizes.many:,} runs", POLICIES["ucb"], ENV, 12, sizes.many // 16)
    compare(f"thompson with {sizes.arms[0]} arms", POLICIES["thompson"], with_arms(sizes.arms[0]), sizes.horizon)
    compare("a user's Thompson sampling", PlainThompson(), ENV, sizes.horizon)
    with jax.enable_x64(True):
        compare("kl-UCB in float64", POLICIES["kl_ucb"], ENV, sizes.horizon)


def speed_of(play: Callable[[int], object], runs: int, sizes: Sizes) -> float:
    """In rounds a second, of a whole, warm call."""
    horizon = min(100, sizes.longest)
    play(horizon)
    while (seconds := timed(functools.partial(play, horizon))[0]) < sizes.seconds and horizon < sizes.longest:
        horizon = min(sizes.longest, int(horizon * min(10, 1.5 * sizes.seconds / seconds)))
    return runs * horizon / seconds


def our_speed(policy: Any, env: jb.Environment, runs: int, sizes: Sizes, engine: str = "auto") -> float:
    return speed_of(lambda t: on_card(policy, env, horizon=t, runs=runs, metrics=LEAN, engine=engine), runs, sizes)


def speed(sizes: Sizes) -> None:
    """The kernel's figures all come first, since the others take longer."""
    print("Millions of rounds a second, with 8 arms and pseudo-regret only")
    cases = [(name, runs, goal) for runs, goal in zip((sizes.few, sizes.many), GOALS, strict=True) for name in NAMES]
    for name, runs, goal in cases:
        with trying(f"{name}, {runs:,} runs"):
            found = our_speed(POLICIES[name], ENV, runs, sizes)
            against = f"An H100's goal: {goal / 1e6:,.0f}, {verdict(found >= goal)}"
            print(f"{name}, {runs:,} runs: {found / 1e6:,.1f}. {against}")
    for name, runs, _ in cases:
        with trying(f'{name}, {runs:,} runs, "vmap" and the textbook form'):
            print(f'{name}, {runs:,} runs, "vmap": {our_speed(POLICIES[name], ENV, runs, sizes, "vmap") / 1e6:,.1f}')
            found = textbook.measure(name, runs, min(100, sizes.longest))[0]
            print(f"{name}, {runs:,} runs, the textbook form: {found / 1e6:,.1f}")


def arms(sizes: Sizes) -> None:
    print(f"Millions of rounds a second, with {4 * sizes.few:,} runs")
    for count in sizes.arms:
        for name in NAMES:
            with trying(f"{name}, {count:,} arms"):
                found = our_speed(POLICIES[name], with_arms(count), 4 * sizes.few, sizes)
                print(f"{name}, {count:,} arms: {found / 1e6:,.2f}")


class Endless(jb.Policy):
    def select(self, state: Any, key: Any, obs: Any) -> Any:
        return state, jax.lax.while_loop(lambda x: x > 0, lambda x: x | 1, jnp.int32(obs.t == 3))


def behaviour(sizes: Sizes) -> None:
    with trying("several programs at once"):
        policies = {name: POLICIES[name] for name in ("ucb", "tsallis", "exp3")}
        alone = sum(1 / our_speed(policy, ENV, sizes.few, sizes) for policy in policies.values())
        print(
            f"Three programs together take {1 / our_speed(policies, ENV, sizes.few, sizes) / alone:.2f} of their times"
        )
    for runs, horizon in ((8, sizes.horizon), (sizes.many, min(10**4, sizes.longest))):
        with trying("the choice of a device"):
            result = jb.simulate(POLICIES["ucb"], ENV, horizon=horizon, runs=runs, metrics=LEAN, progress=False)
            print(f"By default, {runs:,} runs of {horizon:,} rounds go to the {result.provenance['platform']}")
    if jax.default_backend() == "gpu":
        with trying("Ctrl-C"):
            on_card(Endless(), ENV, horizon=2, runs=32)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
            with contextlib.suppress(KeyboardInterrupt):
                on_card(Endless(), ENV, horizon=9, runs=32)
            began = time.monotonic()
            for thread in set(threading.enumerate()) - {threading.current_thread()}:
                thread.join(0 if thread.daemon else None)
            print(f"After Ctrl-C, an endless kernel ends in {time.monotonic() - began:.2f} s")


def games(sizes: Sizes, number: int, count: int) -> None:
    every = GAMES | {f"{type(x).__name__} {i}": (jb.policies.Uniform(), x) for i, x in enumerate(ENVIRONMENTS)}
    for name in list(every)[:: sizes.one_game_in][number::count]:
        compare(name, *every[name], sizes.horizon)


if __name__ == "__main__":
    stage, size, *share = sys.argv[1:]
    if stage == "games":
        games(SIZES[size], *map(int, share))
    else:
        {"bits": bits, "speed": speed, "arms": arms, "behaviour": behaviour}[stage](SIZES[size])
