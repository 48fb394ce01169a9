"""What importing the package loads, and which names it offers."""

import ast
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import eventcodec
import eventcodec.testing

SDKS = {"boto3", "botocore", "aiobotocore", "anthropic", "httpx", "aiohttp", "urllib3"}
DRIVERS = {"sqlite3", "psycopg", "cbor2"}
UPPER_LAYERS = {"history", "serialization", "storage", "integrations", "testing", "cli"}

each_package = pytest.mark.parametrize("package", [eventcodec, eventcodec.testing])


def test_importing_loads_no_sdk_driver_or_asyncio():
    program = "import sys, eventcodec; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "eventcodec.streaming.sources" in loaded
    assert not loaded & {"asyncio", *SDKS, *DRIVERS}
    assert not loaded & {f"eventcodec.{layer}" for layer in UPPER_LAYERS}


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
