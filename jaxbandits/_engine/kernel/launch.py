"""Calls a kernel: on a processor with NumPy's arrays, and on a GPU with JAX's."""

import ctypes
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.typing import DTypeLike

from jaxbandits._engine.kernel import Kernel, machine
from jaxbandits._engine.kernel.module import ENTRY

_ALIGNMENT = 64
_Values = TypeVar("_Values", np.ndarray, jax.Array)


class LaunchError(Exception):
    """A GPU has refused a kernel, or failed while it ran."""


def tiled(values: np.ndarray, tile: int) -> np.ndarray:
    """From (run, ...) to the layout of a kernel's argument."""
    values = values.reshape(len(values) // tile, tile, *values.shape[1:])
    return values.transpose(0, *range(2, values.ndim), 1)


def untiled(values: np.ndarray) -> np.ndarray:
    tiles, *shape, tile = values.shape
    return values.transpose(0, -1, *range(1, values.ndim - 1)).reshape(tiles * tile, *shape)


def _runs_last(values: _Values) -> _Values:
    tiles, *shape, tile = values.shape
    return values.transpose(*range(1, values.ndim - 1), 0, -1).reshape(*shape, tiles * tile)


def _of_runs(arrays: Sequence[_Values], places: Any) -> list[_Values]:
    return [x[places // x.shape[-1], ..., places % x.shape[-1]] for x in arrays]


def _checked(kernel: Kernel, arguments: list[_Values], runs: int) -> list[_Values]:
    """A kernel sees only addresses, and would read anything as what it expects."""
    given = [(x.dtype, x.size) for x in arguments]
    assert given == [(dtype, size * runs if own else size) for dtype, size, own in kernel.arguments], given
    return arguments


class OnProcessor:
    """Any number of threads may use it at once."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._entry = kernel, machine.loaded(kernel.code, kernel.target)

    def empty(self, shape: Sequence[int], dtype: DTypeLike, device: jax.Device | None = None) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        room = np.zeros(size + _ALIGNMENT, np.uint8)
        return room[-room.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)

    def own(self, values: np.ndarray, device: jax.Device | None = None) -> np.ndarray:
        """An argument that each run has its own of, from (run, ...)."""
        values = tiled(values, self._kernel.target.tile)
        placed = self.empty(values.shape, values.dtype)
        placed[...] = values
        return placed

    def shared(self, values: np.ndarray, device: jax.Device | None = None) -> np.ndarray:
        return np.require(values, requirements=["C", "A"])

    def runs_last(self, values: np.ndarray, rows: int) -> np.ndarray:
        """At least the first rows of an output, as (row, ..., run). They hold only until the next call."""
        return _runs_last(values[:, :rows])

    def of_runs(self, arrays: Sequence[np.ndarray], places: np.ndarray) -> list[np.ndarray]:
        """From each of some arguments, a copy of the runs at these places, as (run, ...)."""
        return _of_runs(arrays, places)

    def __call__(self, arguments: list[Any], runs: int, halt: ctypes.c_bool | None = None) -> None:
        """The outputs are written in place. Setting ``halt`` ends the call at once, and leaves them spoilt."""
        target, arrays = self._kernel.target, _checked(self._kernel, arguments, runs) + self._kernel.tables
        scratch = self.empty([self._kernel.scratch * (1 if target.lanes == target.tile else runs // target.tile)], "u1")
        pointers = (ctypes.c_void_p * len(arrays))(*[x.ctypes.data for x in arrays])
        flag = ctypes.c_bool() if halt is None else halt
        self._entry(pointers, scratch.ctypes.data, ctypes.byref(flag), runs // target.lanes)


class OnGPU:
    """The same. XLA launches the kernel on its own stream and buffers, and cannot halt it."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._tables = functools.cache(lambda device: jax.device_put(kernel.tables, device))
        self._launch = functools.cache(lambda runs: jax.jit(launcher(kernel, runs), donate_argnums=kernel.outputs))

    def empty(self, shape: Sequence[int], dtype: DTypeLike, device: jax.Device) -> jax.Array:
        return jax.numpy.zeros(shape, dtype, device=device)

    def own(self, values: np.ndarray, device: jax.Device) -> jax.Array:
        return self.shared(np.ascontiguousarray(tiled(values, self._kernel.target.tile)), device)

    def shared(self, values: np.ndarray, device: jax.Device) -> jax.Array:
        return jax.device_put(values, device)

    def runs_last(self, values: jax.Array, rows: int) -> jax.Array:
        return jax.jit(_runs_last)(values)

    def of_runs(self, arrays: Sequence[jax.Array], places: np.ndarray) -> list[np.ndarray]:
        return jax.device_get(jax.jit(_of_runs)(arrays, places))

    def __call__(self, arguments: list[Any], runs: int, halt: ctypes.c_bool | None = None) -> None:
        """The outputs take their arguments' places in the list."""
        arrays = _checked(self._kernel, arguments, runs) + self._tables(arguments[0].device)
        try:
            results = jax.block_until_ready(self._launch(runs)(*arrays))
        except (RuntimeError, ValueError) as error:
            raise LaunchError(f"{str(error).strip().splitlines()[0]:.200}") from error
        for number, result in zip(self._kernel.outputs, results, strict=True):
            arguments[number] = result


def launcher(kernel: Kernel, runs: int) -> Callable[..., Sequence[jax.Array]]:
    """A function for ``jax.jit``, from the arguments and tables to the outputs."""
    # A group of threads is one warp, so that a few thousand runs are spread over all of a card's processors.
    sizes = {"grid_x": runs // kernel.target.tile, "block_x": kernel.target.tile, "shared_mem_bytes": 0}
    sizes |= dict.fromkeys(["grid_y", "grid_z", "block_y", "block_z"], 1)
    options = {name: np.int32(size) for name, size in sizes.items()}

    def launch(*arrays: jax.Array) -> Sequence[jax.Array]:
        shapes = [jax.ShapeDtypeStruct(arrays[i].shape, arrays[i].dtype) for i in kernel.outputs]
        shapes.append(jax.ShapeDtypeStruct((runs // kernel.target.tile, max(kernel.scratch, 1)), np.uint8))
        aliases = {argument: result for result, argument in enumerate(kernel.outputs)}
        call = jax.ffi.ffi_call("__gpu$xla.gpu.ptx", shapes, input_output_aliases=aliases)
        return call(*arrays, name=ENTRY, kernel_type="ptx", kernel_data=kernel.code.decode(), **options)[:-1]

    return launch
