"""The checks that apply to both sides of a game."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxbandits import _checks as checks
from jaxbandits._core import Environment, Policy, Turn
from jaxbandits._engine.choice import kernel_decomposes
from jaxbandits._engine.game import Carry, Game
from jaxbandits._engine.keys import as_numbers
from jaxbandits._engine.streams import Streams
from jaxbandits._engine.tracing import Signature
from jaxbandits._simulate.rollout import eager
from jaxbandits._simulate.simulate import simulate
from jaxbandits._study import arguments, pairing

_RUNS = 64
_TOLERANCE = 1e-3
# Compiled code rounds differently, which can tip a near tie. So a few rounds, or runs, may disagree.
_MOST_DISAGREEMENT = 0.1
_MOST_ERRORS = 5


def check_game(policy: Policy, env: Environment, horizon: int, seed: int, name: str) -> list[Turn]:
    """Runs every check, prints which engine plays the game, and returns the turns of one eager run."""
    limits = [limit for limit in (policy.max_horizon, env.max_horizon) if limit is not None]
    horizon, seed = min([checks.whole("horizon", horizon), *limits]), arguments.seed(seed)
    with failing(f"{name} cannot be run"):
        game, streams = eager(pairing.pair(policy, env, horizon), seed, 0)
    with jax.threefry_partitionable(True):
        history = _pure_history(game, streams, horizon, name)
        _check_compiled(game, streams, history, name)
    with failing(f"{name} fails in a simulation"), warnings.catch_warnings(action="ignore", category=UserWarning):
        usual, mapped = (
            simulate(policy, env, horizon=horizon, runs=_RUNS, seed=seed, metrics=["loss"], engine=engine)
            for engine in ("auto", "vmap")
        )
    ours, theirs = usual.final["loss"].values, mapped.final["loss"].values
    agrees = 1 - np.isclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE).mean() <= _MOST_DISAGREEMENT
    if not agrees and kernel_decomposes(Signature.of(game)):  # Other signs make other runs, of the same law.
        agrees = abs(np.mean(ours - theirs)) <= _MOST_ERRORS * np.std(ours - theirs) / np.sqrt(_RUNS)
    require(agrees, f"{name} gives other losses on the lanes and vmap engines.")
    engine = 'the kernel, "lanes"' if usual.provenance["engines"] == ["lanes"] else 'the slower engine "vmap"'
    print(f"{name} runs on {engine}.", *usual.provenance["fallbacks"])
    return [turn for _, turn in history[1:]]


def require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


@contextlib.contextmanager
def failing(message: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise AssertionError(f"{message}: {error}") from error


def _pure_history(game: Game, streams: Streams, horizon: int, name: str) -> list[tuple[Carry, Any]]:
    """Plays every round twice from the same inputs."""
    impure = f"{name} is not pure: {{}}. Take randomness only from the key, and return a new state."
    carry = game.start(streams)
    require(_same(carry, game.start(streams)), impure.format("two calls of init with one key differ"))
    history: list[tuple[Carry, Any]] = [(carry, None)]
    for t in range(1, horizon + 1):
        before = _copy(carry)
        played = _copy(game.play(carry, streams, jnp.int32(t)))
        require(_same(carry, before), impure.format(f"round {t} changes the state in place"))
        again = game.play(carry, streams, jnp.int32(t))
        require(_same(played, again), impure.format(f"two plays of round {t} from the same inputs differ"))
        carry = played[0]
        history.append(_copy(played))
        if carry.done or carry.fault:
            break
    return history


def _check_compiled(game: Game, streams: Streams, history: list[tuple[Carry, Any]], name: str) -> None:
    """Replays each round under one jit, from the eager run's state."""
    traces = []

    @jax.jit
    def play(game: Game, carry: Carry, t: jax.Array) -> tuple[Carry, Turn]:
        traces.append(t)
        return game.play(carry, streams, t)

    tipped = 0
    for t, ((before, _), (after, turn)) in enumerate(zip(history, history[1:], strict=False), 1):  # noqa: RUF007
        chex.assert_trees_all_equal_shapes_and_dtypes(
            *(_plain((carry.policy, carry.env)) for carry in (before, after)),
            custom_message=f"{name} changes its state's shapes or dtypes in round {t}.",
        )
        # Weak types are dropped, as the engine's loop drops them.
        carry, compiled = play(game, jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), before), jnp.int32(t))
        if _same(compiled.action.arm, turn.action.arm, _TOLERANCE):
            # The queue holds the bits of earlier feedback, which allow for no rounding.
            alike = _same(carry._replace(queue=None), after._replace(queue=None), _TOLERANCE)
            require(alike, f"{name} gives other values under jit than eagerly, in round {t}.")
        else:
            tipped += 1
    require(len(traces) == 1, f"{name} is traced {len(traces)} times in one run, where once should do.")
    require(tipped <= _MOST_DISAGREEMENT * len(history), f"{name} leads to other arms under jit than eagerly.")


def _copy(tree: Any) -> Any:
    """New containers around the same, immutable arrays."""
    return jax.tree.map(lambda x: x, tree)


def _plain(tree: object) -> list[jax.Array]:
    return [as_numbers(jnp.asarray(leaf)) for leaf in jax.tree.leaves(tree)]


def _same(one: object, other: object, tolerance: float = 0) -> bool:
    first, second = _plain(one), _plain(other)
    return len(first) == len(second) and all(
        np.allclose(x, y, tolerance, tolerance, equal_nan=True) if x.dtype.kind == "f" else np.array_equal(x, y)
        for x, y in zip(first, second, strict=True)
    )
