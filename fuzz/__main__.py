"""Run the fuzz targets on the pure source in codec/. Exits with 1 after a finding."""

import argparse
import sys
from pathlib import Path
from tempfile import mkdtemp

from fuzz import engine


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all of them")
    parser.add_argument("--seconds", type=int, help="for each target; default: 30, without --runs")
    parser.add_argument("--runs", type=int, help="executions for each target")
    parser.add_argument("--seed", type=int, default=0, help="default: 0, which picks one")
    parser.add_argument("--work", type=Path, help="keep corpora here, and go on from them")
    options = parser.parse_args()
    targets = engine.instrumented_targets()
    for name in set(options.targets) - set(targets):
        parser.error(f"there is no target {name!r}; choose from {', '.join(targets)}")

    seconds = 30 if options.seconds is None and options.runs is None else options.seconds
    work = options.work or Path(mkdtemp(prefix="eventcodec-fuzz-"))
    print(f"Corpora, logs and findings are in {work}")
    print(f"{'target':18}{'executions':>11}{'wall s':>8}{'CPU s':>8}  result")
    failed = False
    for name in options.targets or targets:
        run = engine.run(targets[name], work / name, seconds, options.runs, options.seed)
        result = "FINDING" if run.failed else "ok"
        print(f"{name:18}{run.executions:11}{run.wall:8.1f}{run.cpu:8.1f}  {result}")
        if run.failed:
            print(run.report)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
