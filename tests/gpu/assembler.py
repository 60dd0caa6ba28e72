"""Assembles a kernel for a card, by default an H100, on a machine that need not have one."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import jaxbandits as jb
from jaxbandits._engine import lanes
from jaxbandits._engine.kernel.targets import nvidia
from jaxbandits._engine.plan import slots_for
from jaxbandits._study.study import prepare


class Assembled(NamedTuple):
    registers: int
    spilt_bytes: int
    binary: bytes


def ptx_of(policy: jb.Policy, env: jb.Environment, metrics: tuple[str] | None = None, card: int = 90) -> list[str]:
    """That of the kernel which starts a block, and of the one which advances it."""
    group = prepare(policy, env, horizon=1, runs=1, metrics=metrics).batches[0].group
    functions = lanes.traced(group.signature, slots_for(group.signature))
    return [x.code.decode() for x in lanes.kernels(functions, (False,) * len(group.columns), nvidia(divmod(card, 10)))]


def run_tool(tool: str, given: bytes, *options: str) -> tuple[str, bytes]:
    """What one of NVIDIA's tools prints about a file, and the file ``out`` if it writes that."""
    import nvidia as tools

    program = next(file for folder in tools.__path__ for file in Path(folder).glob(f"*/bin/{tool}"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(given)
        Path(folder, "out").touch()
        done = subprocess.run([program, *options, "in"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr, Path(folder, "out").read_bytes()


def assembled(ptx: str, card: int = 90) -> Assembled:
    report, binary = run_tool("ptxas", ptx.encode(), "--verbose", f"--gpu-name=sm_{card}", "--output-file=out")
    registers, spills = (re.findall(rf"(\d+) {x}", report) for x in ("registers", "bytes spill stores"))
    return Assembled(int(registers[0]), int(spills[0]), binary)
