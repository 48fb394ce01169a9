import io
import multiprocessing
import os
import subprocess
import tarfile
import uuid
import warnings

import pytest

import eventcodec as ec
from tests.storage.support import outsider

RELEASE = "4940a83"


@pytest.fixture
def postgres_url():
    """The URL of an empty schema, which is also the name that its connections go by."""
    server = os.environ.get("EVENTCODEC_TEST_POSTGRES_URL")
    if not server:
        required = os.environ.get("EVENTCODEC_REQUIRE_POSTGRES") == "1"
        (pytest.fail if required else pytest.skip)(
            "EVENTCODEC_TEST_POSTGRES_URL is not set; run the tests under .ci/postgres"
        )
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    separator = "&" if "?" in server else "?"
    yield f"{server}{separator}application_name={name}&options=-csearch_path%3D{name}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "chat.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def store(location):
    with ec.Store(location) as opened:
        yield opened


@pytest.fixture
def sql(location):
    """Runs one statement behind the store's back, and gives its rows."""

    def run(statement, *parameters):
        with outsider(location) as execute:
            return execute(statement, *parameters)

    return run


@pytest.fixture
def context():
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    return multiprocessing.get_context("fork")


@pytest.fixture
def start(context):
    """Runs a function in a child process, which does not outlive the test."""
    started = []

    def start(target, *arguments):
        started.append(context.Process(target=target, args=arguments))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()


@pytest.fixture(scope="session")
def released_code(request, tmp_path_factory):
    try:
        archive = subprocess.check_output(
            ["git", "archive", RELEASE, "codec"], cwd=request.config.rootpath
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and the history with commit {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return str(folder / "codec")
