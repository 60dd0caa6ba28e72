"""Assembles the kernel for an H100 on a machine without one, and counts what a thread needs. Nothing is timed.

It needs the extras ``dev`` and ``benchmarks``, which have NVIDIA's assembler and disassembler, and a C compiler.
"""

import re

import pytest

import jaxbandits as jb
from benchmarks.problem import ENV, LEAN, POLICIES, machine
from tests.gpu.assembler import assembled, ptx_of, run_tool
from tests.gpu.emulator import EmulatedCard


def instructions_in_a_round(binary: bytes) -> int:
    """Those of the longest loop within the loop over the stops. A loop inside it counts once."""
    lines = re.findall(r"^(\.L_x_\d+):|^\s+/\*[0-9a-f]+\*/\s+(.*)", run_tool("nvdisasm", binary, "-c")[0], re.MULTILINE)
    labels, ends, count = {}, {}, 0
    for label, instruction in lines:
        labels[label], count = count, count + bool(instruction)
        if (jump := re.search(r"BRA.*(\.L_x_\d+)", instruction)) and jump[1] in labels:
            ends[jump[1]] = count
    return sorted(end - labels[label] for label, end in ends.items())[-2]


def executed_for_each_arm(card: EmulatedCard, policy: jb.Policy, arms: int) -> float:
    """The PTX instructions that a thread executes in one of the rounds from 201 to 400."""
    env, counts = jb.envs.Bernoulli.from_gap(num_arms=arms, gap=0.125), []
    for horizon in (200, 400):
        before = card.count("instructions")
        jb.simulate(policy, env, horizon=horizon, runs=32, metrics=LEAN, checkpoints=1, devices=1, progress=False)
        counts.append(card.count("instructions") - before)
    return (counts[1] - counts[0]) / (200 * 32 * arms)


if __name__ == "__main__":
    print(f"{machine()}\nK = 8\n\n{'':28}{'registers':>10}{'bytes spilt':>13}{'instructions a round':>22}")
    for metrics in (LEAN, None):
        for name in ("ucb", "exp3", "tsallis", "thompson"):
            registers, spilt, binary = assembled(ptx_of(POLICIES[name], ENV, metrics)[1])
            title = name + ", default metrics" * (metrics is None)
            print(f"{title:28}{registers:10}{spilt:13}{instructions_in_a_round(binary):22}", flush=True)
    (card := EmulatedCard(pytest.MonkeyPatch())).used()
    for arms in (8, 128, 1000):
        print(f"thompson, {arms:,} arms: {executed_for_each_arm(card, POLICIES['thompson'], arms):.0f} executed an arm")
