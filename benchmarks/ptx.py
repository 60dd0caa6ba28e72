"""Assembles the kernel for an H100 on a machine without one, and counts what a thread needs. Nothing is run or timed.

It needs the extras ``dev`` and ``benchmarks``, which have NVIDIA's assembler and disassembler.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import jaxbandits as jb
from benchmarks.problem import ENV, LEAN, POLICIES, machine
from jaxbandits._engine import lanes
from jaxbandits._engine.kernel.targets import NVIDIA
from jaxbandits._engine.plan import slots_for
from jaxbandits._simulate.study import prepare


class Assembled(NamedTuple):
    registers: int
    spilt_bytes: int
    binary: bytes


def ptx_of(policy: jb.Policy, env: jb.Environment, metrics: tuple[str] | None = None) -> list[str]:
    """That of the kernel which starts a block, and of the one which advances it."""
    lineup = prepare(policy, env, horizon=1, runs=1, metrics=metrics).batches[0].lineup
    functions = lanes.traced(lineup.signature, slots_for(lineup.signature))
    return [x.code.decode() for x in lanes.kernels(functions, (False,) * len(lineup.columns), NVIDIA)]


def _run(tool: str, given: bytes, *options: str) -> tuple[str, bytes]:
    """What one of NVIDIA's tools prints about a file, and the file ``out`` if it writes that."""
    import nvidia

    program = next(file for folder in nvidia.__path__ for file in Path(folder).glob(f"*/bin/{tool}"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(given)
        Path(folder, "out").touch()
        done = subprocess.run([program, *options, "in"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr, Path(folder, "out").read_bytes()


def assembled(ptx: str) -> Assembled:
    report, binary = _run("ptxas", ptx.encode(), "--verbose", "--gpu-name=sm_90", "--output-file=out")
    registers, spills = (re.findall(rf"(\d+) {x}", report) for x in ("registers", "bytes spill stores"))
    return Assembled(int(registers[0]), int(spills[0]), binary)


def instructions_in_a_round(binary: bytes) -> int:
    """Those of the longest loop within the loop over the stops. A loop inside it counts once."""
    lines = re.findall(r"^(\.L_x_\d+):|^\s+/\*[0-9a-f]+\*/\s+(.*)", _run("nvdisasm", binary, "-c")[0], re.MULTILINE)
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
