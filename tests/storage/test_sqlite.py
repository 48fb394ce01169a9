import os
import sqlite3
import stat
from contextlib import closing

import pytest

import eventcodec as ec

A = ec.Message.user("a")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.db"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_new_file_and_its_log_are_private(tmp_path, path, through_a_link):
    link = tmp_path / "link"
    link.symlink_to(path)
    previous = os.umask(0)
    try:
        with ec.Store(link if through_a_link else path) as store:
            store.append("chat", A)
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("c*")}
    finally:
        os.umask(previous)
    assert modes == dict.fromkeys(["chat.db", "chat.db-wal", "chat.db-shm"], 0o600)


def test_commits_are_synced(path):
    with ec.Store(path) as store:
        level = store._pool.run(lambda db: db.execute("PRAGMA synchronous").fetchall())
    assert level == [(2,)]


def test_another_programs_database_is_untouched(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE invoices (total)")
    before = path.read_bytes()
    with pytest.raises(ec.StorageError, match=r"chat\.db.*not an eventcodec store.*invoices"):
        ec.Store(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"[]", ec.dumps([A] * 100)])
def test_a_file_of_another_kind_is_untouched(path, content):
    path.write_bytes(content)
    with pytest.raises(ec.StorageError, match=r"chat\.db.*not a database"):
        ec.Store(path)
    assert path.read_bytes() == content


def test_a_cut_file_is_named(path):
    with ec.Store(path) as store:
        store.append("chat", [A] * 1000)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(ec.StorageError, match=r"chat\.db.*malformed"), ec.Store(path) as store:
        store.load("chat")


def test_a_row_of_the_wrong_type_is_named(path):
    with ec.Store(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as other:
        store.append("chat", A)
        other.execute("UPDATE eventcodec_entries SET data = 'text'")
        with pytest.raises(ec.StorageError, match="entry 0"):
            store.load("chat")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ec.StorageError, match=r"absent.*No such file"):
        ec.Store(tmp_path / "absent" / "chat.db")


@pytest.mark.parametrize("name", ["a?mode=ro#b", "100%41 é.db", "me@work.db", "10:30.db"])
def test_a_path_is_only_a_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with ec.Store(name, lazy=True) as store:
        assert os.listdir(tmp_path) == []
        monkeypatch.chdir(tmp_path.parent)
        store.append("chat", A)
    assert os.listdir(tmp_path) == [name]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    ec.Store("~/chat.db").close()
    assert os.listdir(tmp_path) == ["chat.db"]


def test_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ec.Store(":memory:") as store:
        store.append("chat", A)
        assert store.load("chat") == [A]
    assert os.listdir(tmp_path) == []


def test_a_held_lock_times_out_writers_but_not_readers(path):
    with ec.Store(path, timeout=0.05) as store, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(ec.StorageError, match="locked"):
            store.append("chat", A)
        assert store.load("chat") == []
        other.rollback()
        assert store.append("chat", A) == 1
