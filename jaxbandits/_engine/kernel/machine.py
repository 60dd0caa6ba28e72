"""LLVM itself: from a module's text to machine code or PTX, and from machine code to a function that Python calls."""

import ctypes
import functools
from collections.abc import Callable

import llvmlite
import llvmlite.binding as llvm

from jaxbandits._engine.kernel import cache
from jaxbandits._engine.kernel.module import ENTRY
from jaxbandits._engine.kernel.targets import Target
from jaxbandits._version import __version__

# ctypes lets go of the interpreter during a call, so threads play in parallel.
_ENTRY_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


@functools.cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


def _machine(target: Target) -> llvm.TargetMachine:
    _initialise()
    family = llvm.Target.from_triple(target.triple)
    placing = {"reloc": "pic", "codemodel": "small"} if _is_compact(target) else {}
    return family.create_target_machine(target.cpu, target.features, target.effort, jit=not target.is_gpu, **placing)


def _is_compact(target: Target) -> bool:
    """Whether code can reach its constants by short addresses, which is faster.

    llvmlite's own memory manager keeps the two together, but has no room for a call to the C library. Only processors
    without AVX need one, to round.
    """
    return target.triple.startswith("x86_64") and "linux" in target.triple and "+avx" in target.features


def code(text: str, target: Target) -> bytes:
    """An object file, or for a GPU its PTX."""
    return cache.kept(f"{__version__} {llvmlite.__version__} {target}\n{text}", lambda: _compiled(text, target))


def _compiled(text: str, target: Target) -> bytes:
    machine = _machine(target)
    with llvm.parse_assembly(text, llvm.create_context()) as module:
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        module.verify()
        if not target.is_gpu:  # Our own passes have done what LLVM's would, and in much less time.
            return machine.emit_object(module)
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=target.effort))
        passes.getModulePassManager().run(module, passes)
        return machine.emit_assembly(module).encode()


def loaded(object_file: bytes, target: Target) -> Callable[..., None]:
    """The entry point, which keeps its code alive."""
    # The module is in LLVM's global context. The garbage collector could free one of its own before the engine.
    machine, empty = _machine(target), llvm.parse_assembly("")
    empty.triple = target.triple
    engine = llvm.create_mcjit_compiler(empty, machine, use_lmm=_is_compact(target) or None)
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    function = _ENTRY_TYPE(engine.get_function_address(ENTRY))
    function.engine = engine  # type: ignore[attr-defined]
    return function
