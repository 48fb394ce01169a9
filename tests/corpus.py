"""Real recordings, which are other people's data and so live outside the repository."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("EVENTCODEC_CORPUS", Path(__file__).parents[2] / "shared" / "corpus"))


def recordings(pattern):
    """Parameters for the files that match, or one visible skip where there is no corpus."""
    if not ROOT.is_dir():
        skip = pytest.mark.skip(reason="no recordings; set EVENTCODEC_CORPUS to their folder")
        return [pytest.param(None, marks=skip, id="absent")]
    paths = sorted(ROOT.glob(pattern))
    assert paths, f"nothing in the corpus matches {pattern}"
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]


def model_of(path):
    """The model behind a recording, or behind the request beside it."""
    return _row_of(path)["model"]


def server_of(path):
    return _row_of(path)["server"]


def tags_of(path):
    return set(_row_of(path)["tags"].split(","))


def _row_of(path):
    stem = f"{path.parent.relative_to(ROOT).as_posix()}/{path.name.partition('.')[0]}."
    with open(ROOT / "MANIFEST.tsv", newline="") as manifest:
        rows = csv.DictReader(manifest, delimiter="\t")
        return next(row for row in rows if row["file"].startswith(stem))
