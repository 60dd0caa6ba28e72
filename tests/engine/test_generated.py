"""Generated programs against plain JAX and the plain build, and whether they would notice a fault."""

import pytest

from jaxbandits._engine.kernel.steps import Step
from tests.engine import kernels, programs
from tests.engine.planting import ENDLESS, FAULTS, plant

SEEDS = range(200)


@pytest.mark.parametrize("seed", [pytest.param(x, marks=[pytest.mark.compiler] * (x >= 10)) for x in SEEDS])
def test_a_generated_program_is_compiled_rightly(seed):
    programs.check(seed)


def test_every_step_has_a_fault_to_plant():
    assert {step for step, *_ in FAULTS.values()} == set(Step)


@pytest.mark.compiler
@pytest.mark.parametrize("fault", [*FAULTS.values(), ENDLESS], ids=[*FAULTS, "a loop leaves its guard"])
def test_one_of_them_shows_a_planted_fault(fault, monkeypatch):
    plant(monkeypatch, fault)
    monkeypatch.setattr(kernels, "PATIENCE", 2 if fault is ENDLESS else kernels.PATIENCE)
    with pytest.raises(AssertionError, match="not equal|never have ended"):
        for seed in SEEDS:
            programs.check(seed)
