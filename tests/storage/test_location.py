import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import eventcodec as ec


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def address():
    """A port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def assert_no_password(error):
    while error:
        assert "hunter" not in repr(error) + str(error) + repr(vars(error))
        error = error.__cause__ or error.__context__
    assert os.listdir() == []


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://me:hunter@hunter@db/chats",
        "postgresql://me:hunter/hunter@db/chats",
        "postgresql://me:5/hunter@db/chats",
        "postgresql://me:5/hunter?hunter@db/chats",
        "postgresql://me:hunter%zz@db/chats",
        "postgresql://me:hunter%ff@db/chats",
        "postgresql://me:hunter\0@db/chats",
        "postgresql://me:hunter\ud83d@db/chats",
        "postgresql://me:hunter",
        "postgresql://me:hunter@[::1/chats",
        "postgresql://db?password=hunter@hunter",
        "postgresql://db/chats?password=x&hunter",
        "postgresql://db/chats?pasword=hunter",
        "postgresql+psycopg://me:hunter@db/chats",
        "mysql://me:hunter@db/chats",
        "jdbc:postgresql://db/chats?password=hunter",
        '"postgresql://me:hunter@db/chats"',
        "postgresql:/me:hunter@db/chats",
        "postgresql//me:hunter@db/chats",
        "me:hunter@db/chats",
        "host=db password=hunter",
        "Server=db;Password=hunter",
        Path("postgresql://me:hunter@db/chats"),
        b"postgresql://me:hunter@db/chats",
    ],
    ids=ascii,
)
def test_a_malformed_url_is_refused_without_its_password(location):
    with pytest.raises(ec.ArgumentError) as caught:
        ec.Store(location, lazy=True)
    assert_no_password(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter@{}/chats",
        "postgres://me:hunter%40%2Fhunter@{}/chats",
        "postgresql://me:%68unter#?hunter@{}/chats",
        "postgresql://{}/chats?user=me@work&password=hunter@hunter&sslpassword=hunter",
    ],
)
def test_a_failed_connection_is_named_without_its_password(address, url):
    store = ec.Store(url.format(address), lazy=True)
    assert repr(store) == f"<Store in PostgreSQL database '{address}/chats'>"
    with pytest.raises(ec.StorageError, match=f"{address}/chats.*refused") as caught:
        store.load("chat")
    assert_no_password(caught.value)


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("", "empty"),
        (None, "NoneType"),
        ("a\0b", "name of a file"),
        ("sqlite:///chat.db", "scheme 'sqlite'.*plain path"),
        ("file:chat.db?mode=ro", "plain path"),
    ],
)
def test_what_is_no_location_is_named(location, cause):
    with pytest.raises(ec.ArgumentError, match=cause):
        ec.Store(location)


def test_a_missing_psycopg_is_named(monkeypatch, address):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "eventcodec._storage.postgres", raising=False)
    with pytest.raises(ec.StorageError, match="needs psycopg") as caught:
        ec.Store(f"postgresql://me:hunter@{address}/chats")
    assert_no_password(caught.value)


def test_drivers_load_only_when_used(request):
    program = """if True:
        import sys, eventcodec as ec
        loaded = lambda: {"sqlite3", "psycopg", "asyncio", "cbor2"} & set(sys.modules)
        ec.loads(ec.dumps([]))
        assert not loaded(), loaded()
        ec.Store(":memory:").close()
        assert loaded() == {"sqlite3"}, loaded()
    """
    subprocess.run([sys.executable, "-c", program], check=True, cwd=request.config.rootpath)
