"""Runs every benchmark on both builds, and rewrites the page, its chart and the README."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report

ROOT = Path(__file__).parents[1]


def time_races(python, compiled, only_headline=False):
    environment = os.environ | {"EVENTCODEC_RACES": "headline" if only_headline else ""}
    if not compiled:
        environment["PYTHONPATH"] = str(ROOT / "codec")
    with TemporaryDirectory() as folder:
        output = Path(folder) / "results.json"
        options = ["-q", "-rN", "--benchmark-quiet", f"--benchmark-json={output}"]
        command = [python, "-m", "pytest", "benchmarks", *options]
        subprocess.run(command, check=True, cwd=ROOT, env=environment)
        results = json.loads(output.read_bytes())
    rows = [
        {**each["extra_info"], "seconds": each["stats"]["median"]} for each in results["benchmarks"]
    ]
    if any(row["compiled"] != compiled for row in rows):
        sys.exit("the benchmarks need the compiled build to be installed")
    machine = results["machine_info"]
    return {"python": machine["python_version"], "cpu": machine["cpu"]["brand_raw"], "rows": rows}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--also", metavar="PYTHON", help="time the headline jobs on this one too")
    also = parser.parse_args().also
    measure_resources = [sys.executable, "-m", "benchmarks.resources"]
    report.write(
        ROOT,
        compiled=time_races(sys.executable, True),
        pure=time_races(sys.executable, False),
        other=time_races(also, True, only_headline=True) if also else None,
        resources=json.loads(subprocess.check_output(measure_resources, cwd=ROOT)),
    )


main()
