"""The constants and tables that the built-in classes compute are the same on other processors and libraries."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from jaxbandits._engine.kernel.targets import host

pytestmark = pytest.mark.skipif("+avx2" not in host().features, reason="It needs an x86-64 that can pass for an older.")
#: What OpenBLAS, NumPy, the C library and XLA are told of the processor.
MACHINES = {
    "Haswell": {"OPENBLAS_CORETYPE": "Haswell", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"},
    "Nehalem": {
        "OPENBLAS_CORETYPE": "Nehalem",
        "OPENBLAS_NUM_THREADS": "1",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX2 FMA3 AVX512F AVX512_SKX AVX512_ICL AVX512_SPR",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F",
        "XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2",
    },
}
if "+avx512vl" in host().features:
    MACHINES["SkylakeX"] = {"OPENBLAS_CORETYPE": "SkylakeX", "XLA_FLAGS": ""}


def digests_on(machine, *arguments):
    variables = os.environ | MACHINES[machine] | {"JAX_ENABLE_COMPILATION_CACHE": "false", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "tests.engine.set_ups", *arguments]
    done = subprocess.run(command, env=variables, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def test_tables_are_the_same_with_other_instructions():
    first, *others = (digests_on(machine, "tables") for machine in MACHINES)
    assert len(first) > 10
    for other in others:
        assert other == first


@pytest.mark.compiler
def test_no_built_in_game_takes_a_last_digit_from_the_processor_or_from_libm():
    assert digests_on("Nehalem", "all", "nudged") == digests_on("Haswell", "all")
