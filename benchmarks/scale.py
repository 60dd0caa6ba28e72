"""What sweeps, saving and size cost. Times are ratios of calls that take turns; each peak has a process of its own."""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import jaxbandits as jb
from benchmarks.memory import own_peak, peak_of
from benchmarks.problem import ENV, LEAN, POLICIES, machine, verdict

PASSES = 9
UCB = POLICIES["ucb"]


def instances(count: int, num_arms: int) -> Any:
    means = np.random.default_rng(0).random((count, num_arms))
    return jb.envs.Bernoulli(mean_losses=jb.Sweep("instance", means, independent=True))


def saved(**options: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jb.simulate(UCB, ENV, directory=folder, **options)


def time_ratio(ours: Callable[[], Any], reference: Callable[[], Any]) -> float:
    ours()
    return statistics.median(timeit.timeit(ours, number=1) / timeit.timeit(reference, number=1) for _ in range(PASSES))


def report(case: str, value: float, least: float = 0, most: float = np.inf) -> None:
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"{case:74}{value:7.2f}   {target}, {verdict(least <= value <= most)}", flush=True)


def sweep_speed(make: Callable[[], Any], metrics: list[str] | None) -> float:
    return 1 / time_ratio(
        lambda: jb.simulate(UCB, make(), horizon=10_000, runs=2, metrics=metrics),
        lambda: jb.simulate(UCB, ENV, horizon=10_000, runs=8192, metrics=metrics),
    )


def saving_cost(**options: Any) -> float:
    return time_ratio(lambda: saved(**options), lambda: jb.simulate(UCB, ENV, **options))


PEAKS = {
    "1e6 runs, K = 8, T = 1,000": (1.5, lambda: jb.simulate(UCB, ENV, horizon=1000, runs=10**6)),
    "400 instances, K = 3,000, T = 20,000": (2, lambda: jb.simulate(UCB, instances(400, 3000), horizon=20_000, runs=1)),
}

if __name__ == "__main__" and len(sys.argv) > 1:
    PEAKS[sys.argv[1]][1]()
    print(own_peak())
elif __name__ == "__main__":
    print(f"{machine()}\nUCB with the default metrics, unless a line says otherwise\n")
    ready = instances(4096, 8)
    for metrics, words in ((None, ""), (LEAN, ", pseudo-regret only")):
        report(f"Speed of 4,096 x 2 runs over 8,192, T = 10,000{words}", sweep_speed(lambda: ready, metrics), 0.8)
        report("  counting the time to construct the instances", sweep_speed(lambda: instances(4096, 8), metrics), 0.8)
    report("Time with saving over without, 300,000 runs, T = 1,000", saving_cost(horizon=1000, runs=3e5), most=1.05)
    report("Time with saving over without, 512 runs, T = 1,000,000", saving_cost(horizon=1e6, runs=512), most=1.05)
    for case, (most, _) in PEAKS.items():
        report(f"Peak GB, {case}", peak_of("benchmarks.scale", case) / 1e9, most=most)
