"""The table of rules: how each of JAX's primitives is computed on scalars."""

from jaxbandits._engine.kernel.rules import elementwise, indexing, linalg, random, reductions, shapes, sorting
from jaxbandits._engine.kernel.rules.site import Kind, Rule

RULES: dict[str, Rule] = {
    name: rule
    for family in (elementwise, indexing, linalg, random, reductions, shapes, sorting)
    for name, rule in family.RULES.items()
}

__all__ = ["RULES", "Kind"]
