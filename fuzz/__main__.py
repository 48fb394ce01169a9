"""Run the fuzz targets on the pure source in codec/. Exits with 1 after a finding."""

import argparse
import sys
from pathlib import Path
from tempfile import mkdtemp

from fuzz import engine


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all of them")
    parser.add_argument(
        "--seconds", type=float, help="CPU seconds for each target; default: 30, without --runs"
    )
    parser.add_argument("--runs", type=int, help="executions for each target")
    parser.add_argument("--workers", type=int, default=2, help="targets at a time; default: 2")
    parser.add_argument("--seed", type=int, default=0, help="default: 0, which picks one")
    parser.add_argument("--work", type=Path, help="keep corpora here, and go on from them")
    options = parser.parse_args()
    if options.workers < 1:
        parser.error("--workers must be at least 1")
    targets, skipped = engine.instrumented_targets()
    known = [*targets, *skipped]
    for name in set(options.targets) - set(known):
        parser.error(f"there is no target {name!r}; choose from {', '.join(known)}")

    seconds = 30 if options.seconds is None and options.runs is None else options.seconds
    bounds = engine.Bounds(seconds, options.runs, options.seed)
    work = options.work or Path(mkdtemp(prefix="eventcodec-fuzz-"))
    names = options.targets or known
    chosen = {name: targets[name] for name in names if name in targets}
    print(f"Corpora, logs and findings are in {work}")
    print(f"{'target':15}{'executions':>11}{'CPU s':>8}{'a second':>10}{'branches':>10}  result")
    for name in filter(skipped.get, names):
        print(f"{name:54}  skipped: {skipped[name]} is not installed", flush=True)
    failed = False
    for run in engine.run_all(chosen, work, bounds, options.workers):
        figures = f"{run.executions:11}{run.cpu:8.1f}{run.rate:10.0f}{run.branches:10}"
        print(f"{run.name:15}{figures}  {'FINDING' if run.failed else 'ok'}", flush=True)
        if run.failed:
            print(run.report, flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
