"""The table of expansions: primitives that are written in plain JAX, on others that the kernel has rules for."""

from jaxbandits._engine.kernel.expansions import decompositions, draws, functions, scans
from jaxbandits._engine.kernel.expansions.expansion import Expansion

EXPANSIONS: dict[str, Expansion] = {
    name: expansion
    for family in (decompositions, draws, functions, scans)
    for name, expansion in family.EXPANSIONS.items()
}

__all__ = ["EXPANSIONS"]
