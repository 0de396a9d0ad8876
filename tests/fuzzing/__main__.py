"""`python -m tests.fuzzing tables|maps|models`: feed a reader damaged input, and list what escapes.

Only `InputError` may. Each case follows from its number, so `--first N --cases 1` repeats it.
"""

import argparse
import faulthandler
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from importlib import import_module
from itertools import count, islice
from random import Random

import foreframe as ff

SECONDS_A_CASE, MOST_BYTES = 20, 8 << 30


class Overdue(BaseException):
    """Not an `Exception`, so that no reader can take it for a damaged file."""


def overdue(*_):
    raise Overdue


def outcome(attempt, number, seen):
    signal.alarm(SECONDS_A_CASE)
    try:
        attempt(Random(number))
    except ff.InputError:
        return "refused"
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "foreframe" in frame.filename][-1:] or frames[-1:]
        place = f"{type(error).__name__} at {own[0].filename}:{own[0].lineno}"
        if place not in seen:
            seen.add(place)
            print(f"case {number}: {place}: {str(error)[:200]!r}", flush=True)
        return "escaped"
    finally:
        signal.alarm(0)
    return "taken"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=["tables", "maps", "models"])
    parser.add_argument("--minutes", type=float, default=10, help="of processor time")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int)
    given = parser.parse_args()
    attempt = import_module(f"tests.fuzzing.{given.reader}").prepare()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGALRM, overdue)
    tally, seen, end = Counter(), set(), time.process_time() + 60 * given.minutes
    for number in islice(count(given.first), given.cases):
        tally[outcome(attempt, number, seen)] += 1
        if time.process_time() > end:
            break
    print(f"{tally.total():,} cases: {dict(tally)}")
    sys.exit(tally["escaped"] > 0)


main()
