"""Compiles any function of one run as a kernel, and calls it as ``jax.vmap`` would."""

import dataclasses
import threading

import jax
import numpy as np

from jaxbandits._engine.kernel import compile_kernel, operations
from jaxbandits._engine.kernel.cuda import card
from jaxbandits._engine.kernel.halt import Halt
from jaxbandits._engine.kernel.launch import OnGPU, OnProcessor, untiled
from jaxbandits._engine.kernel.steps import EVERY_STEP
from jaxbandits._engine.kernel.support import obstacle
from jaxbandits._engine.kernel.targets import host, nvidia
from jaxbandits._engine.keys import as_keys, as_numbers

#: The seconds after which a kernel is taken to hang.
PATIENCE = 30
#: Small arrays in registers; nearly every array in memory; and a GPU's layout, a run at a time.
LAYOUTS = {
    "registers": host(),
    "memory": dataclasses.replace(host().with_tile(8), limit=2),
    "gpu": host().laid_out_like(nvidia((9, 0))),
}


def traced(function, *example):
    """The jaxpr, which has an argument for each result to overwrite after those of the example."""
    shapes = jax.eval_shape(function, *example)
    plain = [jax.eval_shape(as_numbers, x) for x in example]

    def with_room(*arrays):
        return jax.tree.leaves(function(*map(as_keys, arrays, example)))

    return jax.make_jaxpr(with_room)(*plain, *jax.tree.leaves(shapes)), shapes


def compiled(function, *arrays, target=None, shared=(), steps=EVERY_STEP):
    """For arrays like these, which have the runs first, but for those whose numbers are in ``shared``."""
    target, own = target or host(), [i not in shared for i in range(len(arrays))]
    jaxpr, shapes = traced(function, *(x[0] if mine else x for x, mine in zip(_canonical(arrays), own, strict=True)))
    block = operations(jaxpr, steps)
    assert obstacle(block) is None
    results, layout = jax.tree.flatten(shapes)
    outputs = range(len(arrays), len(arrays) + len(results))
    kernel = (OnGPU if target.is_gpu else OnProcessor)(
        compile_kernel(block, own + [True] * len(results), outputs, target, steps)
    )
    place = card(0) if target.is_gpu else None

    def call(*arrays):
        runs, plain = len(arrays[own.index(True)]), (np.asarray(as_numbers(x)) for x in _canonical(arrays))
        padded = np.minimum(np.arange(runs + -runs % target.tile), runs - 1)
        arguments = [
            kernel.own(x[padded], place) if mine else kernel.shared(x, place)
            for x, mine in zip(plain, own, strict=True)
        ]
        arguments += [kernel.own(np.zeros((len(padded), *x.shape), x.dtype), place) for x in results]
        halt = Halt()
        (timer := threading.Timer(PATIENCE, halt.set)).start()
        kernel(arguments, len(padded), halt)
        timer.cancel()
        assert not halt, "The kernel would never have ended."
        return jax.tree.unflatten(layout, [untiled(np.asarray(arguments[i]))[:runs] for i in outputs])

    return call


def in_kernel(function, *arrays, **options):
    return compiled(function, *arrays, **options)(*arrays)


def _canonical(arrays):
    return [x if isinstance(x, jax.Array) else np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype)) for x in arrays]


def assert_same_bits(found, expected):
    """All NaNs are alike, but 0 is not -0."""
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(x, np.asarray(y), strict=True)
        np.testing.assert_array_equal(np.signbit(x) & (x == x), np.signbit(y) & (x == x), "A zero has the wrong sign.")
