"""This library against the fastest alternatives, on one core and one problem: 8 Bernoulli arms for 1,000 rounds.

It checks that all their regrets agree, and then rewrites its table and figure in the manual. It needs Linux, a C
compiler and the extra ``benchmarks``. The first run installs SMPyBandits and river under ``build/``.
"""

import math

import jax
import numpy as np
from matplotlib.figure import Figure

import jaxbandits as jb
from benchmarks import contenders, pages
from benchmarks.contenders import Contender
from benchmarks.problem import ENV, LEAN, POLICIES, machine, verdict
from benchmarks.timing import in_turns, on_cores, ratio

HORIZON, TURNS = contenders.CEILING_HORIZON, 5
TITLES = {"ucb": "UCB", "tsallis": "Tsallis-INF", "exp3": "EXP3", "thompson": "Thompson", "kl_ucb": "kl-UCB"}
OURS, DEFAULT, C, NUMBA, TEXTBOOK = "jaxbandits", "jaxbandits, default metrics", "ceiling.c", "Numba", "Textbook JAX"
PEERS = {"SMPyBandits": ("ucb", "thompson", "kl_ucb"), "river": ("ucb", "thompson")}
SIDES = (C, OURS, DEFAULT, NUMBA, TEXTBOOK, *PEERS)

# Each row is a policy, two sides, and the least ratio of their speeds that is aimed at.
TARGETS = [(name, OURS, NUMBA, 4) for name in ("thompson", "kl_ucb")]


def field(name: str) -> dict[str, Contender]:
    """Those that have the policy, each with runs enough for about a second."""
    runs = 8192 if name in ("thompson", "kl_ucb") else contenders.CEILING_RUNS
    found = {C: contenders.ceiling(name)} if name in ("ucb", "tsallis") else {}
    found[OURS] = contenders.ours(POLICIES[name], runs, HORIZON)
    found[DEFAULT] = contenders.ours(POLICIES[name], runs, HORIZON, metrics=None)
    if name != "exp3":
        found[NUMBA] = contenders.numba_loop(name, runs // 8, HORIZON)
    if name != "kl_ucb":
        found[TEXTBOOK] = contenders.textbook_form(name, {"thompson": 128, "tsallis": 1024}.get(name, 4096), HORIZON)
    return found


def check_regrets(name: str, found: dict[str, Contender]) -> float:
    """Compares each with fresh runs of ours under the same rule for ties. Returns the widest gap in standard errors."""
    policy, gaps = POLICIES[name], []
    for side, contender in found.items():
        alike = policy.replace(ties="first") if contender.first_ties and hasattr(policy, "ties") else policy
        fresh = jb.simulate(alike, ENV, horizon=HORIZON, runs=16_384, seed=1, metrics=LEAN).final["pseudo_regret"]
        mean, stderr = float(fresh.mean()), float(fresh.std()) * math.sqrt(1 / fresh.size + 1 / contender.runs)
        gaps.append(abs(contender.regret - mean) / stderr)
        if not gaps[-1] < 4:
            raise SystemExit(
                f"{TITLES[name]}: {side} has regret {contender.regret:.2f}, not {mean:.2f} ± {stderr:.2f}."
            )
    return max(gaps)


def report(fields: dict[str, dict[str, Contender]], speeds: dict[str, dict[str, np.ndarray]], gap: float) -> str:
    def cell(name: str, side: str) -> str:
        if side not in fields[name]:
            return ""
        seconds = fields[name][side].compile_seconds
        return pages.figures(np.median(speeds[name][side]) / 1e6) + (f" ({seconds:.1f} s)" if seconds else "")

    versions = ", ".join(f"{side} {fields['ucb'][side].version}" for side in (NUMBA, *PEERS))
    ratios = [(name, *sides, ratio(*(speeds[name][x] for x in sides)), aim) for name, *sides, aim in TARGETS]
    for name, first, second, measured, aim in ratios:
        print(f"{TITLES[name]}, {first} over {second}: {measured:.2f}. Target: {aim}, {verdict(measured >= aim)}")
    rows = [[side, *(cell(name, side) for name in TITLES)] for side in SIDES]
    rows += [
        [f"**Over {side}**", *(pages.figures(ratio(x[OURS], x[side])) if side in x else "" for x in speeds.values())]
        for side in (C, NUMBA, TEXTBOOK)
    ]
    return (
        f"{pages.table(['', *TITLES.values()], rows)}\n\n{machine()}.\nC compiler {fields['ucb'][C].version}, "
        f"{versions}. Every mean regret is within {gap:.1f} standard errors of ours."
    )


def draw(speeds: dict[str, dict[str, np.ndarray]]) -> Figure:
    figure = Figure(figsize=(12, 3), layout="constrained")
    for axis, (name, found) in zip(figure.subplots(1, len(speeds), sharey=True), speeds.items(), strict=True):
        millions = [np.median(found[side]) / 1e6 if side in found else np.nan for side in SIDES]
        bars = axis.barh(SIDES, millions, color=["#0072b2" if side in (OURS, DEFAULT) else "#aaaaaa" for side in SIDES])
        axis.bar_label(bars, ["" if np.isnan(x) else pages.figures(x) for x in millions], padding=2)
        axis.set(title=TITLES[name], xlim=(0, 1.25 * np.nanmax(millions)), ylim=(len(SIDES) - 0.5, -0.5))
        axis.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(f"Million rounds a second on one core\n{machine()}", fontsize="medium")
    return figure


def main() -> None:
    jax.config.update("jax_enable_compilation_cache", False)  # The table gives the time to compile.
    fields, speeds, gaps = {}, {}, []
    for name in TITLES:
        print(f"Measuring {TITLES[name]} ...", flush=True)
        found = fields[name] = field(name)
        peers = {x: contenders.peer(x, name, 100, HORIZON) for x, names in PEERS.items() if name in names}
        with on_cores(1):
            speeds[name] = in_turns({side: x.speed for side, x in found.items()}, TURNS)
            speeds[name] |= in_turns({side: x.speed for side, x in peers.items()}, 1)
        found |= peers
        gaps.append(check_regrets(name, found))
    pages.publish("the alternatives", report(fields, speeds, max(gaps)))
    draw(speeds).savefig(pages.DOCS / "figures" / "compare.png", dpi=100)


if __name__ == "__main__":
    main()
