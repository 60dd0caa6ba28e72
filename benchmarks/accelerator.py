"""Whole, warm ``simulate`` calls on a GPU or TPU, against the textbook form on the same device."""

import timeit

import jaxbandits as jb
from benchmarks import textbook
from benchmarks.problem import ENV, LEAN, POLICIES, machine, verdict

MANY, FEW, HORIZON = 2**20, 4096, 4000
TEXTBOOK_RUNS, TEXTBOOK_HORIZON = 2**20, 200


def speed(name: str, runs: int, horizon: int, metrics: tuple[str] | None) -> float:
    """In millions of rounds a second. The first of three calls compiles, and the better of the others counts."""

    def call(horizon: int = horizon) -> None:
        jb.simulate(POLICIES[name], ENV, horizon=horizon, runs=runs, metrics=metrics, progress=False)

    call(200)
    return runs * horizon / min(timeit.repeat(call, number=1, repeat=2)) / 1e6


if __name__ == "__main__":
    print(f"{machine()}\nMillions of rounds a second: K = 8, {MANY:,} runs of {HORIZON:,} rounds\n")
    print(f"{'policy':10}{'yardstick':>10}{'ours':>10}{'ratio':>8}{'default metrics':>17}{f'{FEW:,} runs':>12}")
    for name in ("tsallis", "ucb", "exp3"):
        theirs, ours = (
            textbook.measure(name, TEXTBOOK_RUNS, TEXTBOOK_HORIZON)[0] / 1e6,
            speed(name, MANY, HORIZON, LEAN),
        )
        full, few = speed(name, MANY, HORIZON, None), speed(name, FEW, HORIZON, LEAN)
        print(f"{name:10}{theirs:10.0f}{ours:10.0f}{ours / theirs:8.1f}{full:17.0f}{few:12.0f}", flush=True)
        if name == "tsallis":
            print(f"  Targets on an H100: 20,000, {verdict(ours >= 2e4)}; with few runs 1,000, {verdict(few >= 1e3)}")
