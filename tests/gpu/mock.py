"""Builds the mock driver of ``driver.c``, and runs commands under JAX's real CUDA plugin on top of it.

``python -m tests.gpu.mock COMMAND...`` runs any command that way. These environment variables steer the mock:

    MOCK_CARDS=2          Two cards, and not one.
    MOCK_CAPABILITY=70    A V100, and not an A100. PTX for a later card is refused.
    MOCK_REFUSES=1        Our kernels fail to load.
    MOCK_FAULT_AT=9       Our ninth launch meets an illegal address.

It tests neither NVIDIA's own compiler, nor real concurrency, nor speed.
"""

import functools
import hashlib
import importlib.metadata
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import filelock

HERE = Path(__file__).parent
#: What is built or downloaded is kept with the Python that it is for.
KEPT = Path(sys.prefix, "mock-gpu")
#: An assembler that leaves XLA's kernels as text, for the mock to translate.
ASSEMBLER = """#!/usr/bin/env bash
[[ $1 == --version ]] && exec {real} --version
source=$1
while (($#)); do [[ $1 == -o ]] && target=$2; shift; done
{{ cat "$source"; printf '\\0'; }} >"$target"
"""
#: JAX looks for the card's device file before it tries the plugin.
SITE = """import os.path
exists = os.path.exists
os.path.exists = lambda path: path == "/dev/nvidiactl" or exists(path)
"""
XLA_FLAGS = (
    "--xla_gpu_enable_libnvptxcompiler=false --xla_gpu_enable_libnvjitlink=false --xla_gpu_enable_command_buffer= "
    "--xla_gpu_autotune_level=0"
)


def _once(name, make):
    """A folder that ``make`` fills, whichever process is first."""
    folder = KEPT / name
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / "lock"):
        if not (folder / "finished").exists():
            make(folder)
            (folder / "finished").touch()
    return folder


def _version():
    sources = (HERE / name for name in ("driver.c", "ptx.h", "mock.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + bytes(HERE)).hexdigest()[:12]


def _build(library, *more_sources):
    translate = shlex.join(["env", "-u", "LD_LIBRARY_PATH", sys.executable, "-S", str(HERE / "translator.py")])
    options = ["-O1", "-w", "-shared", "-fPIC", f'-DFOLDER="{library.parent}"', f'-DTRANSLATE="{translate}"']
    subprocess.run(["cc", *options, HERE / "driver.c", *more_sources, "-o", library, "-ldl", "-lm"], check=True)


@functools.cache
def driver():
    """The path of the mock, for a process that has no plugin."""
    return _once(f"driver-{_version()}", lambda folder: _build(folder / "mock.so")) / "mock.so"


def _plugin():
    """Without NVIDIA's libraries, which it would need only for products and solves. It takes 500 MB."""
    version = importlib.metadata.version("jaxlib")

    def install(folder):
        packages = (f"jax-cuda12-{name}=={version}" for name in ("plugin", "pjrt"))
        options = "--quiet", "--disable-pip-version-check", "--no-deps", "--upgrade", "--target", folder / "packages"
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)

    return _once(f"plugin-{version}", install) / "packages"


def _system(plugin, folder):
    """All that the plugin looks for on a machine with a card."""
    import nvidia.cuda_nvcc

    named = {
        name.decode()
        for library in plugin.glob("jax_plugins/*/*.so")
        for name in re.findall(rb"\0(cu(?:da)?[A-Z]\w+)(?=\0)", library.read_bytes())
    }
    missing = sorted(named - set(re.findall(r"\w+", (HERE / "driver.c").read_text())))
    (folder / "missing.c").write_text(
        "".join(f"int {name}() {{ return 801; }}  // Not supported.\n" for name in missing)
    )
    _build(folder / "libcuda.so.1", folder / "missing.c")
    tools = Path(nvidia.cuda_nvcc.__path__[0])
    links = dict.fromkeys(["libcudart.so.12", "libcudnn.so.9", "libnvidia-ml.so.1"], "libcuda.so.1")
    for name, target in (links | {"nvvm": tools / "nvvm"}).items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin/ptxas").write_text(ASSEMBLER.format(real=shlex.quote(str(tools / "bin/ptxas"))))
    (folder / "bin/ptxas").chmod(0o755)
    (folder / "sitecustomize.py").write_text(SITE)


@functools.cache
def environment():
    """The variables with which a new process of this Python finds a GPU."""
    plugin = _plugin()
    system = _once(f"system-{plugin.parent.name}-{_version()}", functools.partial(_system, plugin))
    return os.environ | {
        "CUDA_ROOT": str(system),
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "JAX_PLATFORMS": "cuda,cpu",
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
        "LD_LIBRARY_PATH": str(system),
        "PATH": os.pathsep.join([str(system / "bin"), os.environ["PATH"]]),
        "PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(map(str, [HERE.parents[1], plugin, system])),
        "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={system} {XLA_FLAGS}",
    }


if __name__ == "__main__":
    os.execvpe(sys.argv[1], sys.argv[1:], environment())
