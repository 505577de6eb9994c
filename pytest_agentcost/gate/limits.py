"""The one table of limits. The marker, the config, `assert_within` and `Meter` all use it.

Every pytest run imports this module for the config keys, so the checks wait in `checks`, under the same names.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..core.errors import InputError

Limits = dict[str, Any]


class Accepts(NamedTuple):
    description: str
    test: Callable[[Any], bool]


class Limit(NamedTuple):
    help: str
    accepts: Accepts
    default: object = None
    needs_whole_run: bool = False  # says nothing true of a run that was cut short
    uses_baseline: bool = False
    needs_a_step: bool = False  # says nothing of a run that only embeds


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


def _is_count(value: Any) -> bool:
    return _is_amount(value) and value == int(value)


def _is_count_by_tool(value: object) -> bool:
    return _is_count(value) or (
        isinstance(value, Mapping) and all(isinstance(k, str) and _is_count(v) for k, v in value.items())
    )


COUNT = Accepts("a whole number, 0 or more", _is_count)
AMOUNT = Accepts("a number, 0 or more", _is_amount)
_POSITIVE = Accepts("a whole number, 1 or more", lambda value: _is_count(value) and value > 0)
_SHARE = Accepts("a share from 0 to 1", lambda value: _is_amount(value) and value <= 1)
_GROWTH = Accepts("a share such as 0.10 for 10%", _is_amount)
_SWITCH = Accepts("True or False", lambda value: isinstance(value, bool))
_BY_TOOL = Accepts("a whole number, or {tool name: whole number}", _is_count_by_tool)


LIMITS: dict[str, Limit] = {
    "max_input_tokens": Limit("most input tokens, cached ones included", _POSITIVE),
    "max_output_tokens": Limit("most output tokens", COUNT),
    "max_cost": Limit("most US dollars", AMOUNT),
    "max_steps": Limit("most model calls; 0 says that none is expected", COUNT),
    "max_tool_calls": Limit("most tool calls", COUNT),
    "max_step_tokens": Limit("most input tokens in one step", _POSITIVE, needs_a_step=True),
    "max_last_step_share": Limit("largest share of all input in the last step", _SHARE, needs_whole_run=True),
    "max_prefix_tokens": Limit("most tokens of instructions and tool definitions", COUNT),
    "max_tool_result_tokens": Limit("most tokens in one tool result", _BY_TOOL),
    "cache_write_on_first_step": Limit("step 1 must write or read the cache", _SWITCH, needs_a_step=True),
    "min_cache_read_share": Limit(
        "least share of input read from cache", _SHARE, needs_whole_run=True, needs_a_step=True
    ),
    "cache_must_pay": Limit("caching must not cost more than no caching", _SWITCH, needs_whole_run=True),
    "max_cache_breaks": Limit("most steps that do not extend the request of the step before", COUNT),
    "must_finish": Limit("the last reply must be a final answer", _SWITCH, needs_whole_run=True, needs_a_step=True),
    "max_drift": Limit("most growth in input tokens or cost over the baseline", _GROWTH, 0.10, uses_baseline=True),
    "min_drift_tokens": Limit("growth worth fewer input tokens than this never fails", COUNT, 25),
    "max_step_drift": Limit(
        "most change in the number of steps from the baseline", COUNT, 0, needs_whole_run=True, uses_baseline=True
    ),
}
CEILINGS = ("max_input_tokens", "max_step_tokens", "max_cost", "max_steps")  # held before each live call is sent
DRIFT_LIMITS = ("max_drift", "min_drift_tokens", "max_step_drift")  # a counted scope has the test's, unless it says
DEFAULTS: Limits = {name: limit.default for name, limit in LIMITS.items() if limit.default is not None}
ACCEPTED = {name: limit.accepts for name, limit in LIMITS.items()}


def checked(given: Mapping[str, Any], accepted: Mapping[str, Accepts] = ACCEPTED) -> Limits:
    """None is allowed anywhere, and switches a limit off."""
    for name, value in given.items():
        if name not in accepted:
            from difflib import get_close_matches

            guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, accepted, 1))
            raise InputError(f"unknown limit {name!r}.{guess} Accepted: {', '.join(accepted)}")
        if value is not None and not accepted[name].test(value):
            raise InputError(
                f"{name}={value!r} makes no sense: it must be {accepted[name].description}, or None for no limit"
            )
    return dict(given)
