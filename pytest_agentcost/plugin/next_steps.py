"""What a failure tells the user to do next."""

import shlex

import pytest

from ..core.errors import Violation
from ..core.formatting import dollars, scope_label
from ..gate.judge import CURED_BY_RECORDING, NEEDS_RECORDING, NO_MODEL_CALL
from ..gate.limits import LIMITS
from ..measure.misfit import NO_LONGER_FITS
from ..reports.result import RunResult
from ..session.mode import Mode
from ..session.recording import Recording
from .budget import Marked, where_set
from .moved_cases import MOVED_CASE
from .naming import classes_of
from .project import Project

RECORD_FLAG = "--record-changed-cassettes"
_NOT_SEEN = [
    "Calls made through a mock transport or a cassette of the test's own are not seen. A wider fixture's are its own.",
    "If none is expected, say so with token_budget(max_steps=0), or leave the test out with no_token_budget.",
]


def command(item: pytest.Item, project: Project, flags: str, *, all_cases: bool = False) -> str:
    name = item.name.partition("[")[0] if all_cases else item.name
    test = "::".join([project.shown(item.path), *classes_of(item), name])
    return f"pytest {flags} {shlex.quote(test)}"


def for_violations(
    item: pytest.Item,
    project: Project,
    marked: Marked,
    violations: list[Violation],
    mode: Mode,
    record_flags: str = RECORD_FLAG,
) -> list[str]:
    names = [violation.limit for violation in violations]
    if any(violation.limit == NO_MODEL_CALL and violation.scope for violation in violations):
        return ["A server that was running already is outside the scope. If no call is expected, give it max_steps=0."]
    if NO_MODEL_CALL in names:
        return list(_NOT_SEEN)
    if MOVED_CASE in names:
        again = command(item, project, f"{record_flags} --agentcost-update", all_cases=True)
        return [f"Put new cases last. Or give each an id, with pytest.param(..., id=...), and record them: {again}"]
    if any(violation.message.startswith(NO_LONGER_FITS) for violation in violations):
        return [f"Measure it with a new recording: {command(item, project, record_flags)}"]
    if NEEDS_RECORDING in names:
        return [
            f"Measure it with a new recording: {command(item, project, record_flags)}",
            f"Or accept it unpriced, as a note in the baseline: {command(item, project, '--agentcost-update')}",
        ]
    actions = _ways_to_allow(item, project, marked, [found for found in violations if found.limit in LIMITS], mode)
    return [f"If this is intended, {' and '.join(actions)}"] if actions else []


def for_watched(item: pytest.Item, project: Project, marked: Marked, violations: list[Violation]) -> list[str]:
    return for_violations(item, project, marked, violations, Mode.REPLAY, "--record-mode=rewrite")


def _ways_to_allow(
    item: pytest.Item, project: Project, marked: Marked, broken: list[Violation], mode: Mode
) -> list[str]:
    fixed = [found for found in broken if not LIMITS[found.limit].uses_baseline]
    places = (scope_label(found.scope) if found.scope else where_set(item, marked, found.limit) for found in fixed)
    actions = [f"change the limit at {', '.join(dict.fromkeys(places))}"] if fixed else []
    if len(fixed) < len(broken):
        actions.append(f"accept the new figures: {command(item, project, _accepting_flags(mode))}")
    return actions


def about_the_cost(result: RunResult) -> list[str]:
    """Of the recording that has just been advised."""
    limits = {violation.limit for violation in result.violations}
    if not result.cost_to_record or limits.isdisjoint(CURED_BY_RECORDING):
        return []
    doubt = (
        "if the model answers as it did" if limits == {NEEDS_RECORDING} else "and more if the run goes on from there"
    )
    return [f"Recording what has changed would cost about {dollars(result.cost_to_record)}, {doubt}"]


def about_recording(project: Project, recording: Recording | None) -> list[str]:
    if recording and recording.is_saved:
        return [f"The recording was kept: {project.shown(recording.destination)}"]
    if recording and (aside := recording.kept_aside):
        return [f"No cassette was written or replaced. What was paid for is kept in {project.shown(aside)}"]
    return []


def _accepting_flags(mode: Mode) -> str:
    return "--record-cassettes --agentcost-update" if mode is Mode.LIVE else "--agentcost-update"
