"""What importing the package loads, and which names it offers."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import get_args

import pytest

import eventcodec
import eventcodec.testing

SDKS = {"boto3", "botocore", "aiobotocore", "anthropic", "httpx", "aiohttp", "urllib3"}
SDKS |= {"openai", "google", "pydantic"}
DRIVERS = {"sqlite3", "psycopg", "cbor2"}
UPPER_LAYERS = {"_repairs", "_history", "_storage", "integrations", "testing", "cli"}

each_package = pytest.mark.parametrize("package", [eventcodec, eventcodec.testing])


def test_importing_loads_no_sdk_driver_or_asyncio():
    program = "import sys, eventcodec; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "eventcodec._streaming.sources" in loaded
    assert not loaded & {"asyncio", *SDKS, *DRIVERS}
    assert not loaded & {f"eventcodec.{layer}" for layer in UPPER_LAYERS}
    assert not loaded & {f"eventcodec._apis.{api}" for api in get_args(eventcodec.ApiName)}


@each_package
def test_all_lists_exactly_the_public_names_and_each_resolves(package):
    lazy = {name for names in package._LAZY.values() for name in names}
    public = {
        name
        for name in {*dir(package), *lazy} - {"TYPE_CHECKING"}
        if not name.startswith("_") and not isinstance(getattr(package, name), ModuleType)
    }
    assert sorted(package.__all__) == sorted(public)
    assert not hasattr(package, "absent")


@each_package
def test_type_checkers_see_the_names_that_load_lazily(package):
    module = ast.parse(Path(package.__file__).read_text("utf-8"))
    (branch,) = [node for node in module.body if isinstance(node, ast.If)]
    declared = {line.module: {alias.name for alias in line.names} for line in branch.body}
    lazy = {f"{package.__name__}.{name}": set(names) for name, names in package._LAZY.items()}
    assert declared == lazy


def names_an_api(module):
    """The identifiers and strings of a module that do, apart from sentences for people."""
    nodes = ast.walk(ast.parse(module.read_text("utf-8")))
    fields = ("id", "attr", "name", "arg", "module", "value")
    words = [getattr(node, each, 0) for node in nodes for each in fields]
    pattern = re.compile("|".join(get_args(eventcodec.ApiName)), re.IGNORECASE)
    return {w for w in words if isinstance(w, str) and " " not in w and pattern.search(w)}


def test_only_an_apis_own_folder_and_the_sdk_glue_name_it():
    root = Path(__file__).parents[1] / "codec" / "eventcodec"
    allowed = {*get_args(eventcodec.ApiName), "registry.py", "integrations"}
    found = {
        module.relative_to(root).as_posix(): words
        for module in root.rglob("*.py")
        if not allowed & {*module.relative_to(root).parts} and (words := names_an_api(module))
    }
    # Vendors, their servers and their models share names with APIs.
    for table in ("_models.py", "_servers.py", "testing/_models.py"):
        del found[table]
    assert found == {
        "_streaming/sources.py": {"chats.py"},  # A module of Google's SDK.
        "_history/request.py": {"invoke"},  # The keyword of `Request.json`.
        "_storage/flat.py": {  # A flat record is a Chat message.
            "eventcodec._apis.chat.request_in",
            "eventcodec._apis.chat.request_out",
        },
        "cli/_commands/demo.py": {"us.anthropic.claude-sonnet-4-5-20250929-v1:0"},
    }
