"""Run the inputs that `python -m fuzz` kept, findings too, on whichever build is installed."""

import argparse
import sys
from pathlib import Path

import eventcodec as ec
from fuzz.targets import TARGETS


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz.rerun", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    count = 0
    for name, target in TARGETS.items():
        for path in sorted([*folder.glob(f"{name}/*-*"), *folder.glob(f"{name}/corpus/*")]):
            try:
                target.check(path.read_bytes())
            except Exception as error:
                error.add_note(f"The input is {path}")
                raise
            count += 1
    if not count:
        sys.exit(f"{folder} holds no inputs")
    print(f"{count} inputs passed on the {'compiled' if ec.COMPILED else 'pure'} build")


if __name__ == "__main__":
    main()
