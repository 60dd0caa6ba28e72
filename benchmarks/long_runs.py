"""Few runs of many rounds, where there is little to spread over a processor's vectors."""

import os
import subprocess
import sys

import numpy as np

import jaxbandits as jb
from benchmarks import contenders
from benchmarks.problem import ENV, LEAN, POLICIES, machine, verdict
from benchmarks.timing import in_turns, ratio, timed

RUNS, HORIZON = 20, 100_000
COLD = f"""
import time
from jaxbandits import envs, policies, simulate
began = time.perf_counter()
simulate(policies.UCB(), envs.Bernoulli.from_gap(num_arms=2, gap=0.125), horizon={HORIZON}, runs={RUNS})
print(time.perf_counter() - began)
"""


def cold_start() -> tuple[float, float]:
    """The seconds of a new process, and of its first call."""
    installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed copy has its bytecode.
    installed["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    whole, output = timed(lambda: subprocess.check_output([sys.executable, "-c", COLD], env=installed))
    return whole, float(output)


if __name__ == "__main__":
    print(f"{machine()}\n\nUCB, K = 2, {RUNS} runs of {HORIZON:,} rounds")
    whole, call = np.median([cold_start() for _ in range(5)], axis=0)
    print(f"A new process: {whole:.1f} s, of which the call takes {call:.1f}. Target: under 3, {verdict(whole < 3)}")
    sides = {
        "ours": contenders.ours(POLICIES["ucb"], RUNS, HORIZON, 2),
        "numba": contenders.numba_loop("ucb", RUNS, HORIZON, 2),
    }
    speeds = in_turns({side: x.speed for side, x in sides.items()}, 21)
    warm, gain = RUNS * HORIZON / np.median(speeds["ours"]), ratio(speeds["ours"], speeds["numba"])
    print(f"Warm: {warm:.3f} s, at {gain:.2f} times Numba's speed. Target: 1, {verdict(gain >= 1)}")
    print(f"Numba compiles in {sides['numba'].compile_seconds:.1f} s.")

    print("\nTsallis-INF, K = 8, 100 runs of 1e7 rounds, with compilation")
    decades = [10**x for x in range(4, 8)]
    for label, metrics in {"Pseudo-regret only": LEAN, "Default metrics": None}.items():
        options = {"horizon": decades[-1], "runs": 100, "metrics": metrics, "checkpoints": decades, "progress": False}
        seconds, result = timed(lambda options=options: jb.simulate(POLICIES["tsallis"], ENV, **options))
        print(f"{label}: {seconds:.1f} s. Target: under 30, {verdict(seconds < 30)}")
    gains = np.diff(result.curves["pseudo_regret"].sel(statistic="mean").values)
    print(f"Each tenfold horizon from 1e4 adds a pseudo-regret of {', '.join(f'{x:.0f}' for x in gains)}.")
