"""Arguments, and the turning of errors into sentences."""

import argparse
import io
import math
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from ..core.errors import InputError
from ..core.formatting import plain

_LARGEST_NUMBER = 1e12  # beyond any real figure, and small enough that no product overflows
_MOST_STEPS = 10_000  # an estimate lists and prices every step


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status: int = import_module(f".{arguments.command}", __package__).run(arguments)
        sys.stdout.flush()
    except InputError as error:
        complain(error)
        return 2
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def complain(message: object) -> None:
    print(f"agentcost: {plain(message)}", file=sys.stderr)


def _number(kind: Callable[[str], float], least: float, most: float = _LARGEST_NUMBER) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            noun = "whole number" if kind is int else "number"
            raise argparse.ArgumentTypeError(f"{text!r} is not a {noun} from {least:,} to {most:,.0f}")
        return value

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="agentcost", description="What an LLM agent's runs cost, and why.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    show = command("show", "the steps, totals and cost of recorded runs, in any cassette layout")
    show.add_argument("paths", nargs="+", metavar="CASSETTE_OR_FOLDER")
    show.add_argument("--as-model", metavar="NAME", help="with this model's tokenizer, cache floor and prices")

    advise = command("advise", "the edits that would save most across recorded runs, in dollars")
    advise.add_argument("paths", nargs="+", metavar="CASSETTE_OR_FOLDER")
    advise.add_argument("--json", action="store_true", help="print JSON")

    estimate = command("estimate", "the cost of a loop that re-sends its history, before it is built")
    estimate.add_argument("--prefix", type=_number(int, 0), help="input tokens of the first step")
    estimate.add_argument("--per-step", type=_number(int, 0), help="tokens that each step adds to the history")
    estimate.add_argument("--steps", type=_number(int, 1, _MOST_STEPS))
    estimate.add_argument("--output-per-step", type=_number(int, 0), default=500, help="default: 500")
    estimate.add_argument("--input-rate", type=_number(float, 0), help="dollars per million tokens")
    estimate.add_argument("--output-rate", type=_number(float, 0), help="dollars per million tokens")
    estimate.add_argument("--runs", type=_number(int, 1), default=1000, help="default: 1000")
    estimate.add_argument("--model", help="take the rates and the cache floor from this model")
    estimate.add_argument(
        "--from", dest="cassette", type=Path, metavar="CASSETTE", help="take what is not given from a recorded run"
    )
    for offers_json in (show, estimate):
        offers_json.add_argument("--json", action="store_true", help="print JSON")

    diff = command(
        "diff", "what changed between two reports, cassettes or baselines, or in the baseline since a git revision"
    )
    diff.add_argument(
        "before", nargs="?", default="HEAD", help="a file, a folder of cassettes or a git revision (default: HEAD)"
    )
    diff.add_argument("after", nargs="?", help="the same (default: the baseline as it is now)")
    diff.add_argument("--text", action="store_true", help="show the lines that changed in the requests")
    diff.add_argument("--format", choices=("text", "markdown"), default="text")
    diff.add_argument(
        "--markdown", dest="format", action="store_const", const="markdown", help="short for --format=markdown"
    )

    report = command("report", "merge JSON reports, such as those of CI shards, and render them")
    report.add_argument("reports", nargs="+", type=Path, metavar="REPORT.json")
    report.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a .json, .md or .html file; repeatable",
    )

    prune = command("prune", "list cassettes and baseline entries whose tests are gone")
    prune.add_argument("--delete", action="store_true", help="delete them too")
    prune.add_argument(
        "pytest_arguments", nargs="*", metavar="PYTEST_ARGUMENT", help="for collecting the tests; put options after --"
    )

    log = command("log", "cost by commit, from the baseline's git history, and the commits that raised it")
    log.add_argument("test", nargs="?", metavar="TEST", help="a test, class, file or folder (default: all)")
    log.add_argument("--json", action="store_true", help="print JSON")

    mv = command("mv", "move the cassettes and baseline entries of a renamed test, class, file or folder")
    mv.add_argument("old", metavar="OLD", help="its node id or path before")
    mv.add_argument("new", metavar="NEW", help="and now")
    return parser
