"""Makes the best edit, then the best of the rest on top of it, so that no dollar is saved twice."""

from collections import defaultdict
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
    places: list[str]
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
        self._edits = list(edits_for(recordings))
        self._known_gains: dict[Recording, dict[Edit, float]] = {each: {} for each in recordings}

    def make_best_edit(self) -> Saving | None:
        """In every place where it is worth making."""
        gains = self._worthwhile()
        alike: dict[str, list[Edit]] = defaultdict(list)
        for edit in gains:
            alike[edit.advice].append(edit)
        best = max(alike.values(), key=lambda edits: sum(map(gains.__getitem__, edits)), default=[])
        if sum(map(gains.__getitem__, best)) <= self.whole_cost * _LEAST_SHARE_OF_ALL:
            return None
        return self._make(best)

    def _worthwhile(self) -> dict[Edit, float]:
        """Best first, and only the best of each choice."""
        gains = {edit: _sum(self._gains(edit)) for edit in self._edits if self._is_worth_it(edit)}
        chosen: dict[object, Edit] = {}
        for edit in sorted(gains, key=lambda edit: -gains[edit]):
            chosen.setdefault(edit.choice or edit, edit)
        return {edit: gains[edit] for edit in chosen.values()}

    def _make(self, edits: list[Edit]) -> Saving:
        gains: dict[Recording, float] = defaultdict(float)
        places = []
        for edit in filter(self._is_worth_it, edits):  # each is judged again once those before it are made
            places.append(edit.place)
            for recording, gain in self._gains(edit).items():
                gains[recording] += gain
            for recording in edit.recordings:
                self._states[recording] = self._after(edit, recording)
                self._known_gains[recording].clear()
        settled = {edit.choice or edit for edit in edits}
        self._edits = [edit for edit in self._edits if (edit.choice or edit) not in settled]
        by_name = {each.name: round(gains[each], _DECIMALS) for each in sorted(gains, key=lambda each: -gains[each])}
        first = edits[0]
        return Saving(
            first.kind, first.advice, list(dict.fromkeys(places)), _sum(gains), first.removes_content, by_name
        )

    def _gains(self, edit: Edit) -> dict[Recording, float]:
        """For each recording whose cost it moves."""
        for recording in edit.recordings:
            if edit not in self._known_gains[recording]:
                gain = self._states[recording].cost - self._after(edit, recording).cost
                self._known_gains[recording][edit] = round(gain, _DECIMALS)
        return {each: gain for each in edit.recordings if (gain := self._known_gains[each][edit])}

    def _after(self, edit: Edit, recording: Recording) -> _State:
        state = self._states[recording]
        drafts = edit.change(state.drafts)
        return state if drafts == state.drafts else _State(drafts, recording.steady_cost(drafts))

    def _is_worth_it(self, edit: Edit) -> bool:
        gains = self._gains(edit)
        own_cost = sum(self._states[each].cost for each in gains)
        token_price = sum(_token_price(each.run) for each in gains)
        return _sum(gains) > max(own_cost * _LEAST_SHARE_OF_OWN, token_price * _LEAST_TOKENS)


def _sum(gains: dict[Recording, float]) -> float:
    return round(sum(gains.values()), _DECIMALS)


def _token_price(run: Run) -> float:
    rates = run.bills[0].rates(run.prices)
    return rates["input"] / 1e6 if rates else 0.0
