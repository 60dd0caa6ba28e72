"""What a live system showed, and what came of it."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from jaxbandits._core import checks
from jaxbandits._tables.frames import Frame, Parquet
from jaxbandits._tables.labels import listed, positions
from jaxbandits._tables.opening import FilePath
from jaxbandits._tables.table import Table
from jaxbandits._tables.text_file import TextFile
from jaxbandits.offline import _arms, _arrays
from jaxbandits.offline._columns import Columns

if TYPE_CHECKING:
    from jaxbandits._core.contexts import ContextSpec

_LEAST_PROPENSITY = 1e-30  # So that sums of squared weights stay finite.


class Log:
    """A row for each decision: the arm that was played, its outcome, and the chance that it had.

    The constructor takes arrays. The ``from_`` methods take the same keywords, but as names of columns.

    Args:
        arm: Each row's arm, by any label.
        reward: Each row's outcome, if more is better. Give this or ``loss``.
        loss: Each row's outcome, if less is better.
        propensity: The probability with which the row's arm was played. Leave it out only if every arm always had
            the same, and then declare ``arms``.
        arms: The labels of all the arms, or how many there are. By default, those in the log.
        context: What was known before each choice: an array with a row for each, or a DataFrame, whose columns may
            hold numbers or categories.
        context_spec: If the contexts are to reach a replayed policy just as they are, what kind they are.
        available: For each row and declared arm, whether it was on offer. By default all were.
        outcome_range: The least and the greatest possible outcome. By default, those in the log.

    Attributes:
        arms: The labels: as declared, or else sorted. Policies and arrays number the arms in this order.
        played: Each row's arm, as a position in ``arms``.
        kind: "reward" or "loss".
        outcomes: Each row's outcome, as it was logged.
        propensities: Each row's.
        unlabelled: How many examples of a Vowpal Wabbit file had no outcome, and so are not rows.
        warnings: What was odd about the file.
    """

    arms: tuple[Any, ...]
    played: np.ndarray
    kind: str
    outcomes: np.ndarray
    propensities: np.ndarray
    unlabelled: int
    warnings: tuple[str, ...]
    context: Any
    context_spec: "ContextSpec | None"
    _declared: bool
    _available: Any  # None, or a sparse array with a row for each row and a column for each arm.

    def __init__(
        self,
        *,
        arm: Any,
        reward: Any = None,
        loss: Any = None,
        propensity: Any = None,
        arms: int | Sequence[Any] | None = None,
        context: Any = None,
        context_spec: "ContextSpec | None" = None,
        available: Any = None,
        outcome_range: tuple[float, float] | None = None,
    ) -> None:
        given = {"arm": arm, "reward": reward, "loss": loss, "propensity": propensity}
        given = {name: values for name, values in given.items() if values is not None}
        columns, frame = Columns.of({name: name for name in given}, arms), _arrays.as_frame(given)
        self._fill(columns.read(Frame(frame, "The log")), columns, arms, outcome_range)
        self.context, self.context_spec = _arrays.contexts(context, context_spec, len(self)), context_spec
        if available is not None:
            if not self._declared:
                raise ValueError("available has a column for each arm, so declare the arms too.")
            self._available = _arrays.availability(available, self.played, len(self.arms))
            if propensity is None:
                self.propensities = _frozen(1 / self._available.sum(axis=1))

    @classmethod
    def from_dataframe(
        cls,
        frame: pd.DataFrame,
        *,
        arm: Any,
        reward: Any = None,
        loss: Any = None,
        propensity: Any = None,
        arms: int | Sequence[Any] | None = None,
        context: Sequence[Any] = (),
        categories: Sequence[Any] = (),
        outcome_range: tuple[float, float] | None = None,
    ) -> Self:
        """Takes columns of a DataFrame. Those in ``categories`` are contexts too, whose numbers are only labels."""
        columns = Columns.of(locals(), arms)
        return cls._of(columns.read(source := Frame(frame)), columns.found_in(source), arms, outcome_range)

    @classmethod
    def from_csv(
        cls,
        path: FilePath,
        *,
        arm: str,
        reward: str | None = None,
        loss: str | None = None,
        propensity: str | None = None,
        arms: int | Sequence[Any] | None = None,
        context: Sequence[str] = (),
        categories: Sequence[str] = (),
        outcome_range: tuple[float, float] | None = None,
        decimal: str | None = None,
    ) -> Self:
        """Reads a text table with a header. Arms are text. ``decimal`` is needed only where a comma is ambiguous."""
        columns = Columns.of(locals(), arms)
        source = TextFile(path, header=True, wanted=columns.names, decimal=decimal)
        return cls._of(columns.read(source), columns.found_in(source), arms, outcome_range)

    @classmethod
    def from_parquet(
        cls,
        path: FilePath,
        *,
        arm: str,
        reward: str | None = None,
        loss: str | None = None,
        propensity: str | None = None,
        arms: int | Sequence[Any] | None = None,
        context: Sequence[str] = (),
        categories: Sequence[str] = (),
        outcome_range: tuple[float, float] | None = None,
    ) -> Self:
        """Reads a Parquet file, or a folder of them. It needs the extra ``parquet``."""
        columns = Columns.of(locals(), arms)
        return cls._of(columns.read(source := Parquet(path)), columns.found_in(source), arms, outcome_range)

    @classmethod
    def from_vw(
        cls,
        path: FilePath,
        *,
        format: str | None = None,
        arms: int | Sequence[Any] | None = None,
        features: bool = False,
        outcome_range: tuple[float, float] | None = None,
    ) -> Self:
        """Reads Vowpal Wabbit's contextual-bandit examples, whose costs are losses.

        Args:
            path: The file.
            format: "single-line", "multi-line" or "dsjson". By default the file's contents tell.
            arms: For single-line examples that do not list their actions, as for the constructor.
            features: Whether to keep the features that an example's actions share, as its context.
            outcome_range: As for the constructor.
        """
        from jaxbandits.offline._vowpal import read_examples

        examples = read_examples(path, format, checks.flag("features", features))
        labels = _arms.settled(arms, examples.labels)
        log = cls._of(examples.table(), Columns("action", "cost", "probability", "loss"), labels, outcome_range)
        log.context, log.unlabelled, log._available = examples.context(), examples.unlabelled, examples.offers(labels)
        log._declared = arms is not None or examples.lists_actions
        return log

    @classmethod
    def _of(cls, table: Table, columns: Columns, arms: Any, outcome_range: Any) -> Self:
        log = cls.__new__(cls)
        log._fill(table, columns, arms, outcome_range)
        return log

    def _fill(self, table: Table, columns: Columns, arms: Any, outcome_range: Any) -> None:
        labels = table.labels(columns.arm)
        self.kind, self.unlabelled, self.warnings = columns.kind, 0, table.warnings
        self._range = None if outcome_range is None else _arrays.interval("outcome_range", outcome_range)
        self.outcomes = _frozen(table.numbers(columns.outcome, *self._range or ()))
        if columns.propensity is not None:
            wanted = "a probability above 0 and at most 1"
            self.propensities = _frozen(table.numbers(columns.propensity, _LEAST_PROPENSITY, 1, wanted))
        self.arms, self._declared = _arms.settled(arms, labels.categories.tolist()), arms is not None
        self.played = _frozen(positions(labels.categories, self.arms)[labels.codes])
        if self.played.min() < 0:
            row = int(self.played.argmin())
            problem = f"{listed([labels[row]])} is not among the declared arms, which are {listed(self.arms)}."
            raise table.fault(row, columns.arm, problem)
        self._uniform = columns.propensity is None
        if self._uniform:
            self.propensities = np.broadcast_to(1 / len(self.arms), len(self))
        self.context = table.features(columns.contexts) if columns.contexts else None
        self.context_spec = self._available = None

    def __len__(self) -> int:
        return len(self.played)

    @functools.cached_property
    def outcome_range(self) -> tuple[float, float]:
        """The least and the greatest outcome: as declared, or else as seen. Outcomes that never vary may also be 0."""
        if self._range is not None:
            return self._range
        low, high = float(self.outcomes.min()), float(self.outcomes.max())
        return (low, high) if low < high else (min(low, 0.0), max(high, 0.0)) if low else (0.0, 1.0)

    @functools.cached_property
    def _pulls(self) -> np.ndarray:
        # In parts, since bincount first makes a 64-bit copy of what it is given.
        parts = np.array_split(self.played, len(self) // max(2**16, len(self.arms)) + 1)
        return functools.reduce(np.add, (np.bincount(part, minlength=len(self.arms)) for part in parts))

    def to_dataframe(self) -> pd.DataFrame:
        """The columns ``arm``, ``reward`` or ``loss``, and ``propensity``, and then any contexts."""
        arms = pd.Categorical.from_codes(self.played, pd.Index(self.arms, dtype=object).infer_objects())
        frame = pd.DataFrame({"arm": arms, self.kind: self.outcomes, "propensity": self.propensities})
        if self.context is None:
            return frame
        return frame.join(_arrays.as_columns(self).rename(columns={name: f"{name}_context" for name in frame}))

    def __repr__(self) -> str:
        arms = f"{len(self.arms):,} arms ({'declared' if self._declared else 'those in the log'})"
        offers = "" if self._available is None else ", of which each row offers its own"
        return f"Log of {len(self):,} rows and {arms}{offers}, with a mean {self.kind} of {self.outcomes.mean():.4g}"


def _frozen(values: np.ndarray) -> np.ndarray:
    values = values.view()
    values.flags.writeable = False
    return values


def checked_log(log: Any) -> Log:
    if not isinstance(log, Log):
        raise TypeError(f"Expected a jb.offline.Log, not a {type(log).__name__}. Make one, as with Log.from_csv.")
    return log
