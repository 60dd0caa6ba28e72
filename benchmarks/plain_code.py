"""A researcher's own plain code: its speed beside the built-in policy's, and what the check in play costs it.

All are whole calls on one core, taken in turns. It needs Linux.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

import jaxbandits as jb
from benchmarks.checks import Written
from benchmarks.problem import ENV, LEAN, machine, verdict
from benchmarks.timing import in_turns, on_cores, ratio, timed

RUNS, HORIZON, TURNS = 2048, 4000, 15
_NEW_NAMES = itertools.count()


class PlainThompson(jb.Policy):
    def init(self, spec: Any, key: Any) -> Any:
        return jnp.ones((2, spec.num_arms))

    def select(self, counts: Any, key: Any, obs: Any) -> Any:
        return counts, jnp.argmin(jax.random.beta(key, *counts))

    def update(self, counts: Any, feedback: Any) -> Any:
        return counts.at[:, feedback.arm].add(jnp.array([feedback.loss, 1 - feedback.loss]))


@contextlib.contextmanager
def checking(is_on: bool) -> Iterator[None]:
    with mock.patch("jaxbandits._engine.choice.needs_check", lambda signature: is_on):
        yield


def seconds(policy: jb.Policy, env: jb.Environment = ENV, runs: int = RUNS, horizon: int = HORIZON) -> float:
    return timed(lambda: jb.simulate(policy, env, horizon=horizon, runs=runs, metrics=LEAN, progress=False))[0]


def first_call(kind: type, env: jb.Environment, horizon: int, is_checked: bool) -> float:
    """Of a class that is new to this process. The study is small and all else is loaded, so the check counts most."""
    with checking(is_checked):
        return seconds(type(f"Mine{next(_NEW_NAMES)}", (kind,), {})(), env, 32, horizon)


def warm_call(is_checked: bool) -> float:
    with checking(is_checked):
        return seconds(Written())


def main() -> None:
    sides = {"plain": PlainThompson(), "built-in": jb.policies.Thompson()}
    times = in_turns({name: functools.partial(seconds, x) for name, x in sides.items()}, TURNS)
    share, millions = ratio(times["built-in"][1:], times["plain"][1:]), RUNS * HORIZON / np.median(times["plain"]) / 1e6
    print(f"Plain Thompson: {millions:.1f} M/s, {share:.2f} of the built-in. Target: 1/3, {verdict(share >= 1 / 3)}")

    many, late = jb.envs.Bernoulli.from_gap(num_arms=20_000, gap=0.125), jb.envs.Delayed(ENV, delay=50_000)
    for title, *game in [
        ("UCB", Written, ENV, 1000),
        ("Thompson", PlainThompson, ENV, 1000),
        ("UCB with 20,000 arms", Written, many, 2000),
        ("UCB with a delay of 50,000", Written, late, 200_000),
    ]:
        times = in_turns({x: functools.partial(first_call, *game, x) for x in (True, False)}, TURNS // 2)
        cost = ratio(times[True], times[False]) - 1
        words = f"{cost:+.0%} of {np.median(times[False]):.2f} s"
        print(f"The check in a first call of {title}: {words}. Target: +50%, {verdict(cost <= 0.5)}")

    times = in_turns({x: functools.partial(warm_call, x) for x in (True, False)}, 2 * TURNS)
    print(f"The check in a warm call: {ratio(times[True][1:], times[False][1:]) - 1:+.1%}")


if __name__ == "__main__":
    print(machine())
    jax.config.update("jax_enable_compilation_cache", False)
    with on_cores(1):
        main()
