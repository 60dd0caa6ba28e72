"""Whole, warm ``simulate`` calls against the textbook form on a CPU, in rounds per second.

Every speed is the best of three calls. The two sides take turns, several times over, and the table gives medians,
so that a busy moment on the machine does not decide a ratio.
"""

import statistics
import timeit

import jaxbandits as jb
from benchmarks import textbook
from benchmarks.problem import ENV, POLICIES, machine, verdict

HORIZON, PASSES = 4000, 5
RUNS = 8192
TEXTBOOK_RUNS = {"ucb": 4096, "exp3": 4096, "tsallis": 1024, "thompson": 128}
TARGETS = {"ucb": 5, "exp3": 8, "tsallis": 25, "thompson": 20, "user": 0.8}


def speed(name: str, metrics: list[str] | None) -> float:
    def call(runs: int = RUNS, horizon: int = HORIZON) -> None:
        jb.simulate(POLICIES[name], ENV, horizon=horizon, runs=runs, metrics=metrics, progress=False)

    call(horizon=1)
    return RUNS * HORIZON / min(timeit.repeat(call, number=1, repeat=3))


def yardstick(name: str) -> float:
    """The textbook form of the same policy; for a user's own policy, our UCB."""
    return textbook.measure(name, TEXTBOOK_RUNS[name])[0] if name in TEXTBOOK_RUNS else speed("ucb", LEAN)


LEAN = ["pseudo_regret"]

if __name__ == "__main__":
    print(f"{machine()}\nMillions of rounds a second: K = 8, {RUNS:,} runs of {HORIZON:,} rounds\n")
    print(f"{'policy':10}{'yardstick':>10}{'ours':>10}{'ratio':>8}{'(range)':>16}{'target':>14}{'default metrics':>17}")
    for name, target in TARGETS.items():
        pairs = [(yardstick(name), speed(name, LEAN)) for _ in range(PASSES)]
        theirs, ours = (statistics.median(column) / 1e6 for column in zip(*pairs, strict=True))
        ratios = [b / a for a, b in pairs]
        ratio, spread = statistics.median(ratios), f"({min(ratios):.1f} to {max(ratios):.1f})"
        goal = f"{target} {verdict(ratio >= target)}"
        full = speed(name, None) / 1e6
        print(f"{name:10}{theirs:10.2f}{ours:10.1f}{ratio:8.1f}{spread:>16}{goal:>14}{full:17.1f}", flush=True)
