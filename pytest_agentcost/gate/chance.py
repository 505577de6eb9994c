"""Tells growth from chance in live runs. Every figure here is the logarithm of a run's ratio to its baseline.

The suite is judged by a paired t-test. One test is judged by a moderated t-test (Smyth 2004): the variance of its own
runs is pooled with the spread of tests like it. Its interval allows for the baseline being one run too.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from statistics import fmean, median, stdev
from typing import NamedTuple

from .student import critical_value

COST, INPUT, STEPS, PER_CALL = "cost", "input", "steps", "input by call"
FEWEST_PEERS = 8  # fewer tests say too little of how much runs vary
_FEWEST_FOR_THE_SUITE = 3
_SUITE_ALARMS, _TEST_ALARMS = 0.01, 0.02  # shares of unchanged builds that may fail, by each kind of finding
_EARLY_LOOK = 0.2  # of that share, for a verdict before the last run
_MOST_WEIGHT = 40  # of other tests' spread, since tests do not all vary alike
_STEADY_RUNS = 4  # fewer often agree by luck
_LOOP_STEPS, _FEWEST_CALM = 3, 4
_ROUNDING = 1e-9
_WORTH_ANOTHER_RUN = 0.6  # of the growth that all its runs could prove
_TRIMMED, _TRIMMED_SPREAD = 0.1, 0.789  # the share of tests left out, and what that leaves of a normal spread


class _Spread(NamedTuple):
    spread: float  # the standard deviation of one run
    weight: int  # in degrees of freedom


_STEADY = _Spread(0.1, 2)
_IN_A_CALM_SUITE = _Spread(0.2, 2)
_WANDERING = _Spread(0.4, 4)  # as in public repeated runs of a tool-calling agent


@dataclass(frozen=True)
class Series:
    """One figure of a test or a scope: the baseline's, and each live run's."""

    measure: str
    scope: str | None
    baseline: float
    runs: tuple[float, ...]
    allowed: float  # growth, as a share
    took_other_steps: bool

    @property
    def changes(self) -> list[float]:
        return [math.log(run / self.baseline) for run in self.runs]

    @property
    def kind(self) -> tuple[str, bool]:
        """Tests that only word their answers differently vary far less than those that take other steps."""
        return self.measure, self.took_other_steps


class Interval(NamedTuple):
    estimate: float
    margin: float

    @property
    def ratios(self) -> tuple[float, float, float]:
        """Lowest, likeliest and highest."""
        return math.exp(self.estimate - self.margin), math.exp(self.estimate), math.exp(self.estimate + self.margin)


class Answer(Enum):
    CHANCE = 0
    UNSURE = 1  # it grew, but all its runs cannot tell why
    RUN_AGAIN = 2
    GREW = 3


class Assessment(NamedTuple):
    answer: Answer
    series: Series
    interval: Interval | None  # None with nothing to tell how much runs vary


def joined(earlier: Sequence[Series], latest: Sequence[Series]) -> list[Series]:
    """A test's series, with one more run."""
    before = {(series.measure, series.scope): series for series in earlier}
    for series in latest:
        if old := before.get(key := (series.measure, series.scope)):
            took_other_steps = old.took_other_steps or series.took_other_steps
            series = replace(series, runs=old.runs + series.runs, took_other_steps=took_other_steps)
        before[key] = series
    return list(before.values())


class Suite:
    def __init__(self, tests: Mapping[str, Sequence[Series]], size: int = 1) -> None:
        """`size` is the least number of tests to share the false alarms among."""
        self._own = [series for each in tests.values() for series in each if series.scope is None]
        self._size = max(size, sum(any(any(series.changes) for series in each) for each in tests.values()))
        self._spreads = {kind: self._spread(kind) for kind in {series.kind for series in self._own}}
        self._shifts = {measure: self.shift(measure) for measure in (COST, INPUT, STEPS, PER_CALL)}
        self._is_calm = _is_calm(self._own)

    def shift(self, measure: str) -> Interval | None:
        """The change in a typical test."""
        own = [series for series in self._own if series.measure == measure]
        if len(own) < _FEWEST_FOR_THE_SUITE:
            return None
        changes = [fmean(series.changes) for series in own]
        least = _STEADY.spread * math.sqrt(fmean(series.took_other_steps for series in own))  # a few may agree by luck
        error = max(least, stdev(changes)) / math.sqrt(len(changes))
        return Interval(fmean(changes), critical_value(_SUITE_ALARMS, len(changes) - 1) * error)

    def growth(self, allowed: float | None = None) -> tuple[str, Interval] | None:
        """The measure by which it has clearly grown more than this, or else than its tests may."""
        for measure in (COST, INPUT, PER_CALL):
            if shift := self._shifts[measure]:
                limits = (series.allowed for series in self._own if series.measure == measure)
                if shift.estimate > max(shift.margin, math.log1p(median(limits) if allowed is None else allowed)):
                    return measure, shift
        return None

    def assess(
        self, test: Iterable[Series], most_runs: int, *, is_excused: bool = False, can_repeat: bool = True
    ) -> Assessment | None:
        """By its worst series. It `is_excused` the suite's own growth, if that is a finding already."""
        found = [self._assess(series, most_runs, is_excused, can_repeat) for series in test]
        return max(found, key=lambda assessment: assessment.answer.value, default=None)

    def _assess(self, series: Series, most_runs: int, is_excused: bool, can_repeat: bool) -> Assessment:
        runs, shift = len(series.runs), self._shifts[series.measure] if is_excused else None
        own = fmean(series.changes)
        growth, is_last = own - (shift.estimate if shift else 0), runs >= most_runs
        is_blind = can_repeat and runs == 1 and not self._spreads.get(series.kind)
        margin = self._margin(series, runs, 1 if is_last else _EARLY_LOOK)
        if growth <= math.log1p(series.allowed) + _ROUNDING:
            answer = Answer.CHANCE
        elif (is_last and is_blind) or (growth > margin and (runs > 1 or is_last)):
            answer = Answer.GREW
        elif not is_last and (is_blind or growth > self._margin(series, most_runs, 1) * _WORTH_ANOTHER_RUN):
            answer = Answer.RUN_AGAIN
        else:
            answer = Answer.UNSURE if runs > 1 else Answer.CHANCE
        return Assessment(answer, series, None if is_blind else Interval(own, margin))

    def _margin(self, series: Series, runs: int, share: float) -> float:
        """After so many runs, if any that are still to come agree with those so far."""
        changes = series.changes
        spread, weight = self._spreads.get(series.kind) or self._lone_spread(series, runs)
        squares = sum((change - fmean(changes)) ** 2 for change in changes)
        freedom = weight + runs - 1
        variance = (weight * spread**2 + squares) / freedom
        return critical_value(_TEST_ALARMS * share / self._size, freedom) * math.sqrt(variance * (1 + 1 / runs))

    def _spread(self, kind: tuple[str, bool]) -> _Spread | None:
        """Of first runs, as later ones follow only a dear one. The largest may be regressions, and are left out."""
        changes = [series.changes[0] for series in self._own if series.kind == kind]
        if sum(map(bool, changes)) < FEWEST_PEERS:
            return None
        changes = changes if kind[1] else list(filter(None, changes))
        middle = median(changes)
        squares = sorted((change - middle) ** 2 for change in changes)[: round(len(changes) * (1 - _TRIMMED))]
        spread = math.sqrt(fmean(squares) / 2) / _TRIMMED_SPREAD
        # A suite that looks calm still has its restless tests, so a small spread is only half believed.
        usual = _WANDERING if kind[1] else _STEADY
        spread = max(_STEADY.spread, spread, math.sqrt(spread * usual.spread))
        return _Spread(spread, min(_MOST_WEIGHT, len(changes) - 1))

    def _lone_spread(self, series: Series, runs: int) -> _Spread:
        """What is assumed of a test with too few like it."""
        is_steady = runs >= _STEADY_RUNS and max(series.changes) - min(series.changes) <= _STEADY.spread
        if is_steady or not series.took_other_steps:
            return _STEADY
        return _IN_A_CALM_SUITE if self._is_calm else _WANDERING


def _is_calm(own: list[Series]) -> bool:
    """Whether most of its loops took their recorded steps, which those of a wandering agent seldom do."""
    loops = [series for series in own if series.measure == STEPS and series.baseline >= _LOOP_STEPS]
    return sum(not series.took_other_steps for series in loops) >= max(_FEWEST_CALM, len(loops) / 2)
