"""The manual is true: its code runs, its links lead somewhere, and it leaves nothing out."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import asdict

import eventcodec as ec
from eventcodec._repairs.rule import RuleName
from eventcodec._servers import _HOSTS

ROOT = Path(__file__).parents[1]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
RUNNABLE = [
    *("providers", "replay", "repairs", "long-conversations", "store", "storage-format"),
    *("conversations", "send", "flat-records", "tool-input-preview", "diagnose", "testing"),
    *("streams-out", *(f"guides/{page.stem}" for page in GUIDES)),
]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = python_blocks(ROOT / "docs" / f"{name}.md")
    assert blocks
    exec("\n".join(blocks), {"__name__": "__main__"})


def test_the_readmes_loop_runs_to_its_answer():
    (program,) = python_blocks(ROOT / "README.md")
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "It is snowing."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_known_servers_are_listed():
    page = (ROOT / "docs" / "providers.md").read_text("utf-8")
    listed = re.search(r"The known names are (.*?)\.", page, re.DOTALL)[1]
    assert re.findall(r"`(.*?)`", listed) == sorted(_HOSTS)


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in ec.__all__ if not re.search(rf"`{name}\b", reference)] == []


def rows_under(heading, name):
    """The cells of each row, in a page's tables whose first column has this heading."""
    page = (ROOT / "docs" / name).read_text("utf-8")
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    lines = "".join(tables).splitlines()
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


def test_the_tables_of_rules_have_each_rule_once():
    cells = [row[0] for row in rows_under("Rule", "repairs.md")]
    assert sorted(name for cell in cells for name in cell.split("`, `")) == sorted(
        get_args(RuleName)
    )


def test_the_table_of_facts_has_each_fact_with_its_default():
    listed = {row[0]: ast.literal_eval(row[1]) for row in rows_under("Fact", "repairs.md")}
    assert listed == asdict(ec.ModelFacts())
