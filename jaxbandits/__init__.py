"""A fast and exact simulator for bandits and online learning, on JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxbandits._version import __version__

if TYPE_CHECKING:
    from jaxbandits import bounds, envs, metrics, policies, schedules, testing
    from jaxbandits._core.actions import argmin, sample
    from jaxbandits._core.contexts import Advice, ContextSpec, States
    from jaxbandits._core.environment import Environment
    from jaxbandits._core.facts import Facts
    from jaxbandits._core.feedback import BanditFeedback, Feedback, FullFeedback
    from jaxbandits._core.metric import Metric, UndefinedMetricError
    from jaxbandits._core.node import static
    from jaxbandits._core.policy import Policy
    from jaxbandits._core.records import Action, Observation, Outcome, Round, Spec, Turn
    from jaxbandits._core.sweep import Sweep
    from jaxbandits._numerics.beta import draw_beta
    from jaxbandits._results.result import Result, load
    from jaxbandits._simulate.rollout import rollout
    from jaxbandits._simulate.simulate import simulate

__all__ = [
    "Action",
    "Advice",
    "BanditFeedback",
    "ContextSpec",
    "Environment",
    "Facts",
    "Feedback",
    "FullFeedback",
    "Metric",
    "Observation",
    "Outcome",
    "Policy",
    "Result",
    "Round",
    "Spec",
    "States",
    "Sweep",
    "Turn",
    "UndefinedMetricError",
    "__version__",
    "argmin",
    "bounds",
    "draw_beta",
    "envs",
    "load",
    "metrics",
    "policies",
    "rollout",
    "sample",
    "schedules",
    "simulate",
    "static",
    "testing",
]

# Each name is imported on first use, so that the command's --help does not wait for JAX.
_HOMES = {
    "_core.actions": ("argmin", "sample"),
    "_core.contexts": ("Advice", "ContextSpec", "States"),
    "_core.environment": ("Environment",),
    "_core.facts": ("Facts",),
    "_core.feedback": ("BanditFeedback", "Feedback", "FullFeedback"),
    "_core.metric": ("Metric", "UndefinedMetricError"),
    "_core.node": ("static",),
    "_core.policy": ("Policy",),
    "_core.records": ("Action", "Observation", "Outcome", "Round", "Spec", "Turn"),
    "_core.sweep": ("Sweep",),
    "_numerics.beta": ("draw_beta",),
    "_results.result": ("Result", "load"),
    "_simulate.rollout": ("rollout",),
    "_simulate.simulate": ("simulate",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
