"""Assembles the kernel for an H100 on a machine without one, and counts what a thread needs. Nothing is run or timed.

It needs the extras ``dev`` and ``benchmarks``, which have NVIDIA's assembler and disassembler.
"""

import re

from benchmarks.problem import ENV, LEAN, POLICIES, machine
from tests.gpu.assembler import assembled, ptx_of, run_tool


def instructions_in_a_round(binary: bytes) -> int:
    """Those of the longest loop within the loop over the stops. A loop inside it counts once."""
    lines = re.findall(r"^(\.L_x_\d+):|^\s+/\*[0-9a-f]+\*/\s+(.*)", run_tool("nvdisasm", binary, "-c")[0], re.MULTILINE)
    labels, ends, count = {}, {}, 0
    for label, instruction in lines:
        labels[label], count = count, count + bool(instruction)
        if (jump := re.search(r"BRA.*(\.L_x_\d+)", instruction)) and jump[1] in labels:
            ends[jump[1]] = count
    return sorted(end - labels[label] for label, end in ends.items())[-2]


if __name__ == "__main__":
    print(f"{machine()}\nK = 8\n\n{'':28}{'registers':>10}{'bytes spilt':>13}{'instructions a round':>22}")
    for metrics in (LEAN, None):
        for name in ("ucb", "exp3", "tsallis", "thompson"):
            registers, spilt, binary = assembled(ptx_of(POLICIES[name], ENV, metrics)[1])
            title = name + ", default metrics" * (metrics is None)
            print(f"{title:28}{registers:10}{spilt:13}{instructions_in_a_round(binary):22}", flush=True)
