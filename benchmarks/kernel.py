"""The kernel against ``ceiling.c``, and across the number of arms at which the choice of an arm changes its method.

Ours are whole, warm calls of 8,192 runs of 4,000 rounds on one core. It needs Linux and a C compiler.
"""

import numpy as np

from benchmarks import contenders
from benchmarks.problem import POLICIES, machine, verdict
from benchmarks.timing import in_turns, on_cores, ratio

RUNS, HORIZON, TURNS = 8192, 4000, 7

if __name__ == "__main__":
    print(machine())
    for name in ("ucb", "tsallis"):
        sides = {
            "ceiling": contenders.ceiling(name),
            "lean": contenders.ours(POLICIES[name], RUNS, HORIZON),
            "default": contenders.ours(POLICIES[name], RUNS, HORIZON, metrics=None),
        } | {arms: contenders.ours(POLICIES[name], RUNS, HORIZON, arms) for arms in (32, 33)}
        with on_cores(1):
            speeds = in_turns({side: x.speed for side, x in sides.items()}, TURNS)
        for side, title, target in [("lean", "pseudo-regret", 0.6), ("default", "default metrics", 0.3)]:
            share, millions = ratio(speeds[side], speeds["ceiling"]), np.median(speeds[side]) / 1e6
            print(
                f"{name}, {title}: {millions:.0f} M/s, {share:.2f} of C. Target: {target}, {verdict(share >= target)}"
            )
        step = ratio(speeds[32], speeds[33]) * 32 / 33
        print(f"{name}, time for an arm at 33 arms over that at 32: {step:.2f}. Target: 1.25, {verdict(step <= 1.25)}")
