"""Flags and config keys."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..config_keys import DEFAULT_CASSETTE_DIR, KEYS, PREFIX
from ..core.errors import InputError
from ..gate.limits import AMOUNT, LIMITS
from ..session.mode import Mode
from . import internals

if TYPE_CHECKING:
    from ..settings import Settings

IMPORTING: pytest.StashKey[Path | None] = pytest.StashKey()  # the test module that is being collected
_SETTINGS: pytest.StashKey[Settings] = pytest.StashKey()
_SWITCHES = {
    "--record-cassettes": "call the provider and record the selected metered tests afresh",
    "--record-changed-cassettes": "replay each test up to its first real change, and record from there",
    "--record-missing-cassettes": "record only the metered tests that have no cassette",
    "--agentcost-live": "call the provider and apply the limits, storing nothing",
    "--agentcost-update": "accept the selected tests' present figures as their baseline",
}


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentcost", "agent cost budgets")
    for flag, help_text in _SWITCHES.items():
        group.addoption(flag, action="store_true", help=help_text)
    group.addoption(
        "--agentcost-report",
        action="append",
        default=[],
        metavar="PATH",
        help="write a .json, .md or .html report; repeatable",
    )
    group.addoption(
        "--agentcost-max-spend", type=float, metavar="DOLLARS", help="one ceiling on all that this run pays"
    )
    group.addoption(
        "--agentcost-samples",
        type=int,
        default=4,
        metavar="N",
        help="the most times that a live test is run, to tell a regression from chance (default: 4)",
    )
    group.addoption("--agentcost-inventory", metavar="PATH", help="list the collected tests, for `agentcost prune`")
    for name, help_text in ({name: limit.help for name, limit in LIMITS.items()} | KEYS).items():
        parser.addini(PREFIX + name, help_text)


def check(config: pytest.Config) -> None:
    chosen = [flag for flag in _SWITCHES if config.getoption(flag)]
    if len(chosen) > 1 and ("--agentcost-live" in chosen or sum("--record" in flag for flag in chosen) > 1):
        raise pytest.UsageError(f"{' and '.join(chosen)} cannot be used together")
    if config.option.agentcost_samples < 1:
        raise pytest.UsageError("--agentcost-samples must be 1 or more")
    if not AMOUNT.test(config.option.agentcost_max_spend or 0):
        raise pytest.UsageError(f"--agentcost-max-spend must be {AMOUNT.description}")
    try:
        for path in report_paths(config):
            from ..reports.output import check_path

            check_path(path)
    except InputError as error:
        raise pytest.UsageError(f"--agentcost-report: {error}") from None
    if _configured(config, config.option):
        settings(config)


def report_paths(config: pytest.Config) -> list[Path]:
    return [config.invocation_params.dir / Path(path).expanduser() for path in config.getoption("agentcost_report")]


def settings(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        from ..settings import Settings

        try:
            config.stash[_SETTINGS] = Settings.parse(_configured(config, config.option))
        except InputError as error:
            raise pytest.UsageError(f"{config.inipath or 'config'}: {error}") from None
    return config.stash[_SETTINGS]


def meters_vcr_tests(config: pytest.Config) -> bool:
    """`check` has parsed the settings if there are any."""
    return _SETTINGS in config.stash and config.stash[_SETTINGS].meter_vcr_tests


def cassette_dir(config: pytest.Config) -> Path:
    return config.rootpath / settings(config).cassette_dir


def mode(flags: Any, *, has_cassette: bool) -> Mode:
    if flags.agentcost_live:
        return Mode.LIVE
    records_missing = flags.record_missing_cassettes or flags.record_changed_cassettes
    if flags.record_cassettes or (records_missing and not has_cassette):
        return Mode.RECORD
    return Mode.CHANGED if flags.record_changed_cassettes else Mode.REPLAY


def may_spend(flags: Any) -> bool:
    return mode(flags, has_cassette=False) is not Mode.REPLAY


def records(flags: Any) -> bool:
    return mode(flags, has_cassette=False) is Mode.RECORD


def keys_for_imports(config: pytest.Config, flags: Any) -> AbstractContextManager[None]:
    """Around the import of conftest files and test modules."""
    if mode(flags, has_cassette=True) not in (Mode.REPLAY, Mode.CHANGED):
        return nullcontext()
    from . import placeholders

    folder = config.rootpath / str(_configured(config, flags).get(f"{PREFIX}cassette_dir") or DEFAULT_CASSETTE_DIR)
    return placeholders.lent(
        lambda frame: placeholders.Import(config.rootpath, folder, config.stash.get(IMPORTING, None)).may_lend(frame)
    )


def _configured(config: pytest.Config, flags: Any) -> dict[str, Any]:
    overrides = dict(override.partition("=")[::2] for override in flags.override_ini or ())
    written = {**internals.written_config(config), **overrides}
    return {key: value for key, value in written.items() if key.lower().startswith(PREFIX)}
