"""agentcost log"""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..core.errors import InputError
from ..core.formatting import change, counted, dollars, plain
from ..gate import baseline, causes, entry_keys
from ..gate.entries import compared_cost
from ..gate.summary import RunSummary, on_equal_terms
from . import config, history, nodes
from .history import Change, Commit, TrackedTest

_SHORT_ID = 8
_MOST_RISES = 5
_ROUNDING = 5e-7  # dollars; less is shown as none


@dataclass
class _Moved:
    """A test that had an entry before the commit and after it, on equal terms."""

    test: str
    cost_before: float | None
    cost_after: float | None
    input_tokens_before: int
    input_tokens_after: int

    @property
    def cost_change(self) -> float:
        return 0.0 if self.cost_before is None or self.cost_after is None else self.cost_after - self.cost_before

    @property
    def growth(self) -> float:
        """In dollars, or in tokens where there is no price."""
        if self.cost_before is None or self.cost_after is None:
            return self.input_tokens_after - self.input_tokens_before
        return self.cost_change if abs(self.cost_change) >= _ROUNDING else 0.0


@dataclass
class _Row:
    commit: str
    date: str
    subject: str
    unreadable: str | None = None
    tests: int | None = None
    unpriced_tests: int | None = None
    cost: float | None = None  # of those that have a price
    input_tokens: int | None = None
    cost_change: float = 0.0  # of the tests that were there before and after
    main_cause: str | None = None
    dearer: list[_Moved] = field(default_factory=list)
    cheaper: list[_Moved] = field(default_factory=list)
    added: dict[str, float | None] = field(default_factory=dict)
    removed: dict[str, float | None] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)


def run(arguments: Namespace) -> int:
    project = config.find()
    commits = history.read(project.root / project.settings.cassette_dir / baseline.FILE_NAME)
    rows = list(_rows(commits, _selected(commits, arguments.test, project.root)))[::-1]
    if arguments.json:
        print(json.dumps({"schema": 1, "commits": list(map(asdict, rows))}, indent=2))
    else:
        print("\n".join(map(plain, [*_table(rows), *_largest_rises(rows)])))
    return 0


def _selected(commits: list[Commit], argument: str | None, root: Path) -> set[TrackedTest]:
    tests = {each.test for commit in commits for each in commit.changes}
    if argument is None or (node := nodes.as_key(argument, root)) == ".":
        return tests
    if found := {test for test in tests if any(_is_named(name, node, argument) for name in test.names)}:
        return found
    raise InputError(f"{argument} has no entry in any commit of the baseline")


def _is_named(key: str, node: str, argument: str) -> bool:
    return entry_keys.is_within(key, node) or argument in (entry_keys.name_of(key), *entry_keys.names_in(key))


def _rows(commits: list[Commit], selected: set[TrackedTest]) -> Iterator[_Row]:
    entries: dict[TrackedTest, RunSummary] = {}
    for commit in commits:
        row = _Row(commit.id, commit.date, commit.subject, commit.problem or None)
        if changes := [each for each in commit.changes if each.test in selected]:
            for each in changes:
                entries.pop(each.test, None)
                entries |= {each.test: each.after} if each.after else {}
            _fill_totals(row, list(entries.values()))
            _fill_changes(row, changes)
        if changes or commit.problem:
            yield row


def _fill_totals(row: _Row, entries: list[RunSummary]) -> None:
    costs = list(map(compared_cost, entries))
    row.tests, row.unpriced_tests, row.cost = len(entries), costs.count(None), _total(costs)
    row.input_tokens = sum(entry.input_tokens for entry in entries)


def _total(costs: Collection[float | None]) -> float | None:
    priced = [cost for cost in costs if cost is not None]
    return round(sum(priced), 9) if priced or not costs else None


def _fill_changes(row: _Row, changes: list[Change]) -> None:
    grown = []
    for _, name, before, after, former in changes:
        if former:
            row.renamed[former] = name
        if before and after:
            old, new = on_equal_terms(before, after)
            moved = _Moved(name, old.steady_cost, new.steady_cost, old.input_tokens, new.input_tokens)
            row.cost_change = round(row.cost_change + moved.cost_change, 9)
            if moved.growth > 0:
                row.dearer.append(moved)
                grown.append((old, new))
            elif moved.growth < 0:
                row.cheaper.append(moved)
        elif entry := after or before:
            (row.added if after else row.removed)[name] = compared_cost(entry)
    row.dearer.sort(key=lambda moved: -moved.cost_change)
    row.main_cause = _main_cause(grown)


def _main_cause(grown: list[tuple[RunSummary, RunSummary]]) -> str | None:
    """The edit that cost most over all the tests."""
    by_edit: dict[str, list[causes.Cause]] = defaultdict(list)
    for old, new in grown:
        for cause in causes.causes(old, new):
            by_edit[cause.edit or cause.what].append(cause)
    if not by_edit:
        return None
    edit = max(by_edit, key=lambda edit: sum(cause.cost or 0.0 for cause in by_edit[edit]))
    return by_edit[edit][0].what if len(by_edit[edit]) == 1 else edit


def _table(rows: list[_Row]) -> Iterator[str]:
    yield f"{'commit':{_SHORT_ID}}  {'date':10}  {'tests':>5}  {'cost':>10}  {'change':>10}  subject"
    for row in rows:
        tests, cost = ("", "") if row.unreadable else (f"{row.tests:,}", dollars(row.cost))
        moved = dollars(row.cost_change, signed=True) if abs(row.cost_change) >= _ROUNDING else ""
        yield f"{row.commit[:_SHORT_ID]}  {row.date}  {tests:>5}  {cost:>10}  {moved:>10}  {row.subject}"
        yield from (f"{'':{_SHORT_ID}}  {detail}" for detail in _details(row))


def _details(row: _Row) -> Iterator[str]:
    if row.unreadable:
        yield f"passed over: {row.unreadable}"
    if row.dearer:
        yield f"dearer: {_movers(row.dearer)}{_because(row)}"
    if row.cheaper:
        yield f"cheaper: {_movers(row.cheaper)}"
    for what, costs in (("added", row.added), ("removed", row.removed)):
        if costs:
            yield f"{what}: {_named(list(costs))}, {dollars(_total(costs.values()))}"
    if row.renamed:
        yield f"renamed: {_named([f'{old} -> {new}' for old, new in row.renamed.items()])}"
    if row.unpriced_tests:
        yield f"not in the cost: {counted(row.unpriced_tests, 'test')} with no price"


def _named(tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else counted(len(tests), "test")


def _movers(movers: list[_Moved]) -> str:
    names = _named([moved.test for moved in movers])
    if any(moved.cost_before is None or moved.cost_after is None for moved in movers):
        before, after = zip(*((moved.input_tokens_before, moved.input_tokens_after) for moved in movers), strict=True)
        return f"{names}, input {change(sum(before), sum(after))}"
    cost = sum(moved.cost_before or 0.0 for moved in movers)
    return f"{names}, {change(cost, cost + sum(moved.cost_change for moved in movers))}"


def _because(row: _Row) -> str:
    return f": {row.main_cause}" if row.main_cause else ""


def _largest_rises(rows: list[_Row]) -> list[str]:
    rises = sorted((row for row in rows if row.cost_change >= _ROUNDING), key=lambda row: -row.cost_change)
    lines = [
        f"{row.commit[:_SHORT_ID]}  {dollars(row.cost_change, signed=True)}  {row.subject}{_because(row)}"
        for row in rises[:_MOST_RISES]
    ]
    return ["", f"raised by {counted(len(rises), 'commit')}, most of all by:", *lines] if rises else []
