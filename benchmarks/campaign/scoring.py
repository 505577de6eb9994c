"""Replayed verdicts and costs, held against the true ones."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from . import naming, truth
from .cases import EDITS, Case

MARGIN = 0.01  # either side of the limit, where both verdicts are right
TOLERANCE = 0.05
TOO_CLOSE = 0.9
COSTS = ("cost", "steady_cost")
WRONG_VERDICTS = ("missed", "false alarm", "wrong reason")


@dataclass(frozen=True)
class Outcome:
    case: Case
    before: truth.Billed
    after: truth.Billed
    replay: dict  # its run in the JSON report
    alone: dict = field(default_factory=dict)  # for a pair of edits, the bill with each

    @property
    def larger_edits(self):
        """Of a pair, the one that alone does more to what broke the limit; both, if that is too close to call."""
        case = self.case
        if not case.second:
            return [case.edit]
        drifts = {
            part.edit: truth.drift(part, self.before, self.alone[part.edit]) for part in (case.first, case.second)
        }
        if "cost grew" not in self.first_line:
            drifts = {edit: bill.input_tokens - self.before.input_tokens for edit, bill in self.alone.items()}
        return [edit for edit, drift in drifts.items() if drift >= max(drifts.values()) * TOO_CLOSE]

    @property
    def first_line(self):
        return next((violation["message"] for violation in self.replay["violations"]), None)

    @property
    def is_misnamed(self):
        return bool(self.first_line) and not any(naming.names(edit, self.first_line) for edit in self.larger_edits)

    @property
    def drift(self):
        return truth.drift(self.case, self.before, self.after)

    @property
    def expected(self):
        return truth.violation(self.case, self.before, self.after)

    @property
    def violations(self):
        return {violation["limit"] for violation in self.replay["violations"]}

    def within(self, distance):
        return truth.can_be_priced(self.case) and abs(self.drift - truth.LIMIT) <= distance

    @property
    def wrong_verdict(self):
        acceptable = {None, "max_drift"} if self.within(MARGIN) else {self.expected}
        if self.replay["outcome"] == "passed":
            return None if None in acceptable else "missed"
        if acceptable & self.violations:
            return None
        return "false alarm" if None in acceptable else "wrong reason"

    @property
    def errors(self):
        """Each replayed cost's error, as a share of the true one. A missing cost is wholly wrong."""
        names = COSTS if truth.can_be_priced(self.case) else ()
        return {name: (self.replay.get(name) or 0) / self._true(name) - 1 for name in names}

    def _true(self, name):
        """A report's `steady_cost` is what drift compared: the cold cost, where a longer lifetime raises that more."""
        before, after = self.before, self.after
        lives_longer = self.case.after.long_lifetime and not self.case.before.long_lifetime
        is_from_cold = lives_longer and after.cost / before.cost > after.steady_cost / before.steady_cost
        return after.cost if is_from_cold else getattr(after, name)

    @property
    def faults(self):
        costs = [f"{name} off by {error:+.1%}" for name, error in self.errors.items() if abs(error) > TOLERANCE]
        return [self.wrong_verdict, *costs] if self.wrong_verdict else costs


def describe(outcome):
    case, agent, replay = outcome.case, outcome.case.before, outcome.replay
    traits = [agent.model, agent.api, *["held"] * agent.held, *["streamed"] * agent.stream, f"{agent.steps} steps"]
    traits.append(f"breakpoints: {' + '.join(agent.breakpoints) or 'none'}")
    if stamp := agent.stamp or case.after.stamp:
        traits.append(f"{stamp} at {agent.stamp_at}")
    lines = [f"{case.number}, {case.edit}: {'; '.join(outcome.faults) or 'right'}", ", ".join(traits)]
    lines += [f"{name}: {old} -> {new}" for name, (old, new) in case.changes.items() if name != "tools"]
    said = ", ".join(sorted(outcome.violations)) or replay["outcome"]
    lines.append(f"true: {outcome.expected or 'passed'}, drift {outcome.drift:+.1%}; replayed: {said}")
    for name in ("input_tokens", *COSTS):
        old, new = getattr(outcome.before, name), getattr(outcome.after, name)
        lines.append(f"{name}: true {old:.6g} -> {new:.6g}; replayed {replay.get(name) or 0:.6g}")
    if outcome.is_misnamed:
        lines.append(f"does not name {' or '.join(outcome.larger_edits)}: {outcome.first_line}")
    lines.append(
        f"python -m benchmarks.campaign --seed {case.seed}{' --pairs' * bool(case.second)} --only {case.number}"
    )
    return "\n    ".join(lines)


def table(outcomes):
    groups = {edit: [outcome for outcome in outcomes if outcome.case.edit == edit] for edit in EDITS}
    headings = ["cases", "red", *WRONG_VERDICTS]
    for name in COSTS:
        headings += [f"{name}: worst", "median", f"over {TOLERANCE:.0%}"]
    rows = [
        ("edit", headings),
        *((edit, cells(group)) for edit, group in (groups | {"all": outcomes}).items() if group),
    ]
    width = max(len(edit) for edit, _ in rows)
    return "\n".join(
        edit.ljust(width) + "".join(f"{cell:>{len(heading) + 2}}" for cell, heading in zip(row, headings, strict=True))
        for edit, row in rows
    )


def cells(outcomes):
    wrong = Counter(outcome.wrong_verdict for outcome in outcomes)
    row = [len(outcomes), sum(bool(outcome.expected) for outcome in outcomes), *(wrong[v] for v in WRONG_VERDICTS)]
    for name in COSTS:
        errors = [abs(outcome.errors[name]) for outcome in outcomes if outcome.errors]
        over = sum(error > TOLERANCE for error in errors)
        row += [f"{max(errors):.1%}", f"{median(errors):.1%}", over] if errors else ["-"] * 3
    return row


def summary(outcomes):
    near, excused = (sum(outcome.within(distance) for outcome in outcomes) for distance in (0.05, MARGIN))
    verdicts = sum(bool(outcome.wrong_verdict) for outcome in outcomes)
    costs = sum(any(abs(error) > TOLERANCE for error in outcome.errors.values()) for outcome in outcomes)
    failures = [outcome for outcome in outcomes if outcome.first_line]
    named = sum(not outcome.is_misnamed for outcome in failures)
    return (
        f"The first line names the larger edit in {named} of {len(failures)} failures.\n"
        f"{len(outcomes)} edits: {near} within five points of the limit, and {excused} within one, where either "
        f"verdict is right.\n{verdicts} wrong verdicts; {costs} edits with a cost off by more than {TOLERANCE:.0%}."
    )
