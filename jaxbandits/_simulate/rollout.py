"""One run, played eagerly."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

from jaxbandits._core import checks
from jaxbandits._core.environment import Environment
from jaxbandits._core.policy import Policy
from jaxbandits._core.records import Turn
from jaxbandits._engine import faults
from jaxbandits._engine.game import Game
from jaxbandits._engine.streams import Streams, origins
from jaxbandits._engine.tracing import as_arrays
from jaxbandits._simulate import arguments, pairing


def rollout(policy: Policy, env: Environment, *, horizon: float, seed: int = 0, run: int = 0) -> Iterator[Turn]:
    """Plays one run without compiling it, and yields a ``jb.Turn`` after each round.

    The run has the same random numbers as that of ``simulate``. Once the policy has been checked, its code sees
    real arrays, so ``print`` and ``breakpoint()`` work in it. An illegal round is yielded, and then raises.
    """
    policy = checks.instance("The policy", policy, Policy)
    env = checks.instance("The environment", env, Environment)
    horizon, seed = checks.whole("horizon", horizon), arguments.seed(seed)
    run = checks.whole("run", run, 0, arguments.MAX_RUN_NUMBER)
    return _turns(pairing.pair(policy, env, horizon), horizon, seed, run)


def _turns(game: Game, horizon: int, seed: int, run: int) -> Iterator[Turn]:
    game, streams = eager(game, seed, run)
    with jax.threefry_partitionable(True):  # As in compiled programs. It is not held while the caller has a turn.
        carry = game.start(streams)
    for t in range(1, horizon + 1):
        with jax.threefry_partitionable(True):
            carry, turn = game.play(carry, streams, jnp.int32(t))
        yield turn
        if carry.fault:
            raise faults.illegal_round(game, carry, faults.Culprit(seed, run), t)
        if carry.done:
            return


def eager(game: Game, seed: int, run: int) -> tuple[Game, Streams]:
    """The game and one run's streams, in the arrays that compiled code would see."""
    return jax.device_put((as_arrays(game), Streams(origins(seed), jnp.uint32(run))))  # type: ignore[arg-type]
