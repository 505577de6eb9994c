import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .cases import draw, draw_pair
from .running import run_batch
from .scoring import describe, summary, table


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.campaign", description="Replays random edits, and compares with the stand-in's bills."
    )
    parser.add_argument("--edits", type=positive, default=240)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pairs", action="store_true", help="make two edits to each agent")
    parser.add_argument("--only", type=int, nargs="+", metavar="NUMBER", help="run and describe just these cases")
    parser.add_argument("--batches", type=positive, default=2, help="how many to run side by side")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the cassettes, reports and output here")
    options = parser.parse_args()

    cases = [
        (draw_pair if options.pairs else draw)(options.seed, number)
        for number in sorted(set(options.only or range(options.edits)))
    ]
    quick, slow = [case for case in cases if not case.slow], [case for case in cases if case.slow]
    # The slow cases mostly wait, so they get a batch of their own.
    batches = [batch for batch in (slow, *(quick[n :: options.batches] for n in range(options.batches))) if batch]
    folders = [options.keep and options.keep / f"batch-{n}" for n in range(len(batches))]
    with ProcessPoolExecutor(len(batches)) as pool:
        outcomes = [outcome for batch in pool.map(run_batch, batches, folders) for outcome in batch]
    outcomes.sort(key=lambda outcome: outcome.case.number)

    described = [describe(outcome) for outcome in outcomes if outcome.faults or outcome.is_misnamed or options.only]
    print(*described, table(outcomes), summary(outcomes), sep="\n\n")
    return int(any(outcome.faults for outcome in outcomes))


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
