"""What only a real card can show. ``scripts/gpu-check`` runs these."""

import jax
import pytest

import jaxbandits as jb
from tests import games
from tests.environments import ENVIRONMENTS
from tests.helpers import StateBits, assert_same

pytestmark = [pytest.mark.values, pytest.mark.skipif(jax.default_backend() != "gpu", reason="There is no GPU.")]
GAMES = games.GAMES | {f"{type(x).__name__} {i}": (jb.policies.Uniform(), x) for i, x in enumerate(ENVIRONMENTS)}


@pytest.mark.parametrize("name", GAMES)
def test_the_card_gives_the_cpus_bits(name):
    policy, env = GAMES[name]
    size = {"horizon": min(300, env.max_horizon or 300), "runs": 100, "checkpoints": 3}
    found, expected = (
        jb.simulate(policy, env, metrics=["loss", StateBits()], devices=jax.devices(x)[:1], **size)
        for x in ("gpu", "cpu")
    )
    assert (found.provenance["platform"], found.provenance["engines"]) == ("gpu", ["lanes"])
    assert_same(found, expected)
