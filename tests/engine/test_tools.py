"""The verifier and the printer."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxbandits._engine.kernel import operations
from jaxbandits._engine.kernel.ir import Value, every_op
from jaxbandits._engine.kernel.lower import lower
from jaxbandits._engine.kernel.steps import EVERY_STEP, usual_steps
from jaxbandits._engine.kernel.verifier import MalformedError, verify
from tests.engine.kernels import in_kernel
from tests.engine.planting import MALFORMING, plant


def looped(x):
    return lax.fori_loop(0, 3, lambda n, y: y.at[n].add(x[0] * y[1]), x)


def first(block, name):
    return next(op for op in every_op(block) if op.name == name)


DAMAGE = {
    "not defined there": lambda block: block.ops.reverse(),
    "defines a value again": lambda block: block.ops.append(block.ops[0]),
    "names another operation": lambda block: setattr(block.ops[0].results[0], "op", None),
    "gives a value that is not defined": lambda block: setattr(block, "results", first(block, "for").bodies[0].params),
    "gives the wrong types": lambda block: setattr(first(block, "for").bodies[0], "results", []),
    "do not fit its parameters": lambda block: first(block, "for").args.pop(),
}
DAMAGE_TO_SCALARS = {
    "mixes types": lambda block: setattr(first(block, "mul").results[0], "dtype", np.dtype("f8")),
    "past the end": lambda block: first(block, "load").args.__setitem__(1, Value(np.dtype("i4"), constant=20)),
    "writes to a constant": lambda block: setattr(block.params[0], "writable", False),
}


@pytest.mark.parametrize("words", DAMAGE | DAMAGE_TO_SCALARS)
def test_the_verifier_names_what_is_wrong(words):
    block, lowered = operations(jax.make_jaxpr(looped)(jnp.zeros(20))), words in DAMAGE_TO_SCALARS
    block = lower(block, [0], 12, EVERY_STEP).block if lowered else block
    verify(block, lowered=lowered)
    (DAMAGE | DAMAGE_TO_SCALARS)[words](block)
    with pytest.raises(MalformedError, match=words):
        verify(block, lowered=lowered)


def test_it_is_on_in_the_tests_and_names_the_pass(monkeypatch):
    plant(monkeypatch, MALFORMING)
    with pytest.raises(MalformedError, match="After flatten"):
        in_kernel(looped, np.ones((2, 4)))


def test_the_printer_shows_every_pass_or_one(monkeypatch, capsys):
    def printed(switch):
        monkeypatch.setenv("JAXBANDITS_PRINT_IR", switch)
        in_kernel(lambda x: 2.5 * x, np.ones((2, 20)))
        return capsys.readouterr().err

    assert not printed("")
    assert all(f"After {name}:" in printed("1") for name in ("flatten", "memoise", "lower", "merge", "schedule"))
    assert printed("flatten").split("\n")[:6] == [
        "After flatten:",
        "(v0: float32[20], v1: float32[20]):",
        "  v2: float32 = number(bits=2.5)",
        "  v3: float32[20] = mul(v2, v0)",
        "  give(v3)",
        "",
    ]


def test_a_misspelt_step_is_refused(monkeypatch):
    monkeypatch.setenv("JAXBANDITS_SKIP_STEPS", "lift,fuze")
    with pytest.raises(ValueError, match="'fuze'.*fuse"):
        usual_steps()
