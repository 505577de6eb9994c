"""Makes the best edit, then the best of the rest on top of it, so that no dollar is saved twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..measure.run import Run
from .candidates import edits_for
from .drafts import Draft, Recording
from .edits import Edit

_MOST_SAVINGS = 10
# To be worth an edit, a saving must be this share of the whole cost, and of the cost of the runs that it changes,
_LEAST_SHARE_OF_ALL, _LEAST_SHARE_OF_OWN = 0.005, 0.03
_LEAST_TOKENS = 150  # and be worth this many input tokens in each of those, on average
_DECIMALS = 9


@dataclass(frozen=True)
class Saving:
    kind: str
    edit: str
    saves: float  # once those before it are made
    removes_content: bool
    cassettes: dict[str, float]  # what it saves in each, most first


@dataclass(frozen=True)
class Plan:
    """Its fields are the keys of `agentcost advise --json`. Dollars are for one run of each cassette."""

    cassettes: int  # that have a price
    steady_cost: float
    saves: float
    savings: list[Saving]
    unpriced: dict[str, list[str]]  # the cassettes left out, with their models


class _State(NamedTuple):
    drafts: list[Draft]
    cost: float


def plan_for(runs: Mapping[str, Run]) -> Plan:
    recordings = [Recording(name, run) for name, run in runs.items() if run.steps and run.cost_with(None) is not None]
    ranking = _Ranking(recordings)
    savings: list[Saving] = []
    while len(savings) < _MOST_SAVINGS and (saving := ranking.make_best_edit()):
        savings.append(saving)
    unpriced = {name: run.unpriced_models for name, run in runs.items() if run.cost_with(None) is None}
    saves = round(sum(saving.saves for saving in savings), _DECIMALS)
    return Plan(len(recordings), round(ranking.whole_cost, _DECIMALS), saves, savings, unpriced)


class _Ranking:
    def __init__(self, recordings: list[Recording]) -> None:
        self._states = {each: _State(each.drafts, each.steady_cost(each.drafts)) for each in recordings}
        self.whole_cost = sum(state.cost for state in self._states.values())
        self._edits = dict(enumerate(edits_for(recordings)))
        self._gains: dict[Recording, dict[int, float]] = {each: {} for each in recordings}  # by the edit's number

    def make_best_edit(self) -> Saving | None:
        gains = {number: self._gains_from(number, edit) for number, edit in self._edits.items()}
        totals = {number: _sum(found) for number, found in gains.items() if self._is_worth_it(found)}
        if not totals:
            return None
        best = max(totals, key=totals.__getitem__)
        edit = self._edits.pop(best)
        for recording in edit.recordings:
            self._states[recording] = self._after(edit, recording)
            self._gains[recording].clear()
        by_name = {each.name: gain for each, gain in sorted(gains[best].items(), key=lambda item: -item[1])}
        return Saving(edit.kind, edit.advice, totals[best], edit.removes_content, by_name)

    def _gains_from(self, number: int, edit: Edit) -> dict[Recording, float]:
        for recording in edit.recordings:
            if number not in self._gains[recording]:
                gain = self._states[recording].cost - self._after(edit, recording).cost
                self._gains[recording][number] = round(gain, _DECIMALS)
        return {each: self._gains[each][number] for each in edit.recordings if self._gains[each][number]}

    def _after(self, edit: Edit, recording: Recording) -> _State:
        state = self._states[recording]
        drafts = edit.change(state.drafts)
        return state if drafts == state.drafts else _State(drafts, recording.steady_cost(drafts))

    def _is_worth_it(self, gains: dict[Recording, float]) -> bool:
        return _sum(gains) > max(
            self.whole_cost * _LEAST_SHARE_OF_ALL,
            sum(self._states[each].cost for each in gains) * _LEAST_SHARE_OF_OWN,
            sum(_token_price(each.run) for each in gains) * _LEAST_TOKENS,
        )


def _sum(gains: dict[Recording, float]) -> float:
    return round(sum(gains.values()), _DECIMALS)


def _token_price(run: Run) -> float:
    rates = run.bills[0].rates(run.prices)
    return rates["input"] / 1e6 if rates else 0.0
