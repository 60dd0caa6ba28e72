"""Decision Service JSON: an event on each line, whose actions count from 1."""

import json
from collections.abc import Iterable
from typing import Any

from jaxbandits.offline._vowpal.examples import Examples, Features


def read_events(lines: Iterable[tuple[int, str]], examples: Examples) -> None:
    first_drop = None
    for number, line in lines:
        if not line.strip():
            continue
        event = _event(number, line, examples)
        context = event.get("c", event)
        if not isinstance(context, dict) or "_outcomes" in event or "_slots" in context or "_label_ca" in event:
            raise examples.fault(number, "this event does not choose one action from a list, so it is not a row.")
        label = {key.lower(): value for key, value in event.items() if key.startswith("_label")}
        if not label or event.get("_skipLearn"):
            examples.unlabelled += 1
            continue
        drop = examples.number(number, "pdrop", event.get("pdrop", 0))
        if drop != (first_drop := drop if first_drop is None else first_drop):
            raise examples.fault(
                number, f"pdrop is {drop:g} here and {first_drop:g} before, so the events kept are not a fair sample."
            )
        if missing := [key for key in ("_label_cost", "_label_probability") if key not in label]:
            raise examples.fault(number, f"the label has no {missing[0]}.")
        played = str(_played(number, label, examples)), label["_label_cost"], label["_label_probability"]
        features = ((name, examples.number(number, f"the feature {name!r:.40}", x)) for name, x in _features(context))
        examples.add(number, played, _offered(number, event, context, examples), features)


def _event(number: int, line: str, examples: Examples) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise examples.fault(number, f"each line must be one JSON object: {getattr(error, 'msg', error)}.") from None
    if not isinstance(event, dict):
        raise examples.fault(number, f"each line must be one JSON object, not a {type(event).__name__}.")
    return event


def _whole(number: int, name: str, value: Any, examples: Examples) -> int:
    if not (whole := examples.number(number, name, value)).is_integer():
        raise examples.fault(number, f"{name} must be a whole number, not {value!r}.")
    return int(whole)


def _played(number: int, label: dict[str, Any], examples: Examples) -> int:
    """``_labelIndex`` counts from 0, and is the one that Vowpal Wabbit itself goes by."""
    action = _whole(number, "_label_Action", label.get("_label_action", 0), examples)
    index = _whole(number, "_labelIndex", label.get("_labelindex", action - 1), examples)
    if index < 0 or action not in (0, index + 1):
        raise examples.fault(number, "_label_Action must count from 1, and be one more than any _labelIndex.")
    return index + 1


def _offered(number: int, event: dict[str, Any], context: dict[str, Any], examples: Examples) -> tuple[str, ...]:
    actions = event.get("a", context.get("_multi", []))
    if not isinstance(actions, list):
        raise examples.fault(number, f"the actions must be a list, not {actions!r:.40}.")
    in_order = list(range(1, len(actions) + 1))
    numbers = sorted(_whole(number, "an action", x, examples) for x in actions) if "a" in event else in_order
    # Vowpal Wabbit goes by _multi, so if the two differ, it is unclear what was on offer.
    if isinstance(described := context.get("_multi"), list) and described and len(described) != len(numbers):
        raise examples.fault(number, f"a lists {len(numbers):,} actions, but _multi describes {len(described):,}.")
    return tuple(map(str, numbers))


def _features(context: dict[str, Any]) -> Features:
    """A key that starts with an underscore, such as the actions' own ``_multi``, is not a shared feature."""
    waiting: list[tuple[str, Any]] = [("", context)]  # JSON can nest deeper than Python can recurse.
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{name}^{key}" if name else key, x) for key, x in reversed(value.items()) if key[:1] != "_"]
        elif isinstance(value, list):
            waiting += [(name if isinstance(x, dict) else f"{name}^{i}", x) for i, x in enumerate(value)][::-1]
        elif isinstance(value, str):
            yield f"{name}={value}", 1.0
        elif value is not None:
            yield name, value
