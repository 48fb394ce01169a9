import os
import sqlite3
import uuid
from contextlib import closing

import pytest

import eventcodec as ec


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
        if "://" in location:
            import psycopg

            connection = psycopg.connect(location, autocommit=True)
            statement = statement.replace("?", "%s")
        else:
            connection = sqlite3.connect(location, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    return run
