"""Flags and config keys."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..config_keys import DEFAULT_CASSETTE_DIR, KEYS, PREFIX
from ..core.errors import InputError
from ..gate.limits import LIMITS
from ..session.mode import Mode
from . import internals

if TYPE_CHECKING:
    from ..settings import Settings

IMPORTING: pytest.StashKey[Path | None] = pytest.StashKey()  # the test module that is being collected
_SETTINGS: pytest.StashKey[Settings] = pytest.StashKey()
_SWITCHES = {
    "--record-cassettes": "call the provider and record the selected metered tests afresh",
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
    group.addoption("--agentcost-inventory", metavar="PATH", help="list the collected tests, for `agentcost prune`")
    for name, help_text in ({name: limit.help for name, limit in LIMITS.items()} | KEYS).items():
        parser.addini(PREFIX + name, help_text)


def check(config: pytest.Config) -> None:
    chosen = [flag for flag in _SWITCHES if config.getoption(flag)]
    if len(chosen) > 1 and (
        "--agentcost-live" in chosen or {"--record-cassettes", "--record-missing-cassettes"} <= set(chosen)
    ):
        raise pytest.UsageError(f"{' and '.join(chosen)} cannot be used together")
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
    if flags.record_cassettes or (flags.record_missing_cassettes and not has_cassette):
        return Mode.RECORD
    return Mode.REPLAY


def may_spend(flags: Any) -> bool:
    return mode(flags, has_cassette=False) is not Mode.REPLAY


def records(flags: Any) -> bool:
    return mode(flags, has_cassette=False) is Mode.RECORD


def keys_for_imports(config: pytest.Config, flags: Any) -> AbstractContextManager[None]:
    """Around the import of conftest files and test modules."""
    if mode(flags, has_cassette=True) is not Mode.REPLAY:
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
