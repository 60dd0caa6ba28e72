"""What every benchmark plays: the problem of ``textbook.py``, and a policy written as a user would write it."""

import platform
from pathlib import Path

import jax

import jaxbandits as jb
from benchmarks import textbook
from jaxbandits._engine.threads import usable_cores
from tests.user_policy import PosteriorGreedy

ENV = jb.envs.Bernoulli(mean_losses=textbook.MEAN_LOSSES)
LEAN = ("pseudo_regret",)
POLICIES = {
    "ucb": jb.policies.UCB(),
    "exp3": jb.policies.Exp3(),
    "tsallis": jb.policies.TsallisINF(),
    "thompson": jb.policies.Thompson(),
    "kl_ucb": jb.policies.KLUCB(),
    "user": PosteriorGreedy(),
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    models = [x for x in info.read_text().splitlines() if x.startswith("model name")] if info.exists() else []
    processor = models[0].partition(": ")[2] if models else platform.processor()
    return (
        f"{processor}, {usable_cores()} cores; device: {jax.devices()[0].device_kind}; "
        f"JAX {jax.__version__}; Python {platform.python_version()}"
    )


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
