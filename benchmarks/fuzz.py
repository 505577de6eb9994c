"""Fuzzes our own parsers for as long as asked: python -m benchmarks.fuzz [SECONDS_EACH]"""

import itertools
import sys
import time

from tests import fuzzing


def seeds_for(seconds):
    deadline = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(time.time_ns()))


if __name__ == "__main__":
    for target in fuzzing.TARGETS:
        count = fuzzing.fuzz(target, seeds_for(float(sys.argv[1]) if sys.argv[1:] else 180))
        print(f"{target}: {count:,} inputs, only clean errors", flush=True)
