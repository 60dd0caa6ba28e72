"""What an environment's ``feedback=`` may be."""

from typing import Any

import numpy as np
from jax import Array

from jaxbandits._core import checks
from jaxbandits._core.rules.base import Bandit, FullInformation, Showing
from jaxbandits._core.rules.graph import Graph
from jaxbandits._core.rules.observing import Decoupled

_NAMED = {"bandit": Bandit(), "full": FullInformation(), "decoupled": Decoupled()}


def checked_feedback(feedback: Any) -> str | Showing:
    """A word, or rules. A matrix stands for a graph."""
    if type(feedback) is str and feedback in _NAMED:  # First, since a sweep asks for each of its thousands of members.
        return feedback
    if isinstance(feedback, list | tuple | np.ndarray | Array):
        return Graph(feedback)
    if isinstance(feedback, str) and feedback.casefold() in ("paid", "graph"):
        raise ValueError(f"feedback={feedback!r} needs its arguments: pass jb.rules.{feedback.title()}(...).")
    if isinstance(feedback, type | Showing):
        return checks.instance("feedback", feedback, Showing)
    return checks.choice("feedback", feedback, _NAMED)


def rules_of(feedback: Any) -> Showing:
    feedback = checked_feedback(feedback)
    return _NAMED[feedback] if isinstance(feedback, str) else feedback
