import os
import shutil
import signal
import sqlite3
import stat
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

import eventcodec as ec
from eventcodec._storage.sqlite import SQLiteConnection
from tests.storage.support import contents, finish, outsider, write_version_1

A = ec.Message.user("a")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.db"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_new_file_is_private(tmp_path, path, through_a_link):
    link = tmp_path / "link"
    link.symlink_to(path)
    previous = os.umask(0)
    try:
        with ec.Store(link if through_a_link else path) as store:
            store.append("chat", A)
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("c*")}
    finally:
        os.umask(previous)
    assert modes == dict.fromkeys(["chat.db", "chat.db-lock"], 0o600)


def test_commits_are_synced(path):
    with ec.Store(path) as store:
        assert store._run(lambda db: db.query("PRAGMA synchronous")) == [(3,)]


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
        other.execute("UPDATE eventcodec_rows SET data = 'text'")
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


def test_a_sqlite_that_is_too_old_is_named(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.7.17")
    with pytest.raises(ec.StorageError, match=r"needs SQLite 3\.12 or later.* 3\.7\.17"):
        ec.Store(path)
    assert not path.exists()


def test_copying_an_open_file_loses_nothing_even_to_sigkill(tmp_path, path, start):
    def write():
        store = ec.Store(path)
        store.append("chat", A)
        shutil.copy(path, tmp_path / "early.db")
        if not os.fork():
            ec.Store(path).close()
            os._exit(0)
        os.wait()
        for _ in range(10):
            store.append("chat", A)
        os.kill(os.getpid(), signal.SIGKILL)

    start(write).join(60)
    assert contents(tmp_path / "early.db") == {"chat": [A]}
    assert contents(shutil.copy(path, tmp_path / "alone.db")) == {"chat": [A] * 11}
    assert contents(path) == {"chat": [A] * 11}


def test_a_copy_in_mid_write_lets_no_other_process_in(tmp_path, path, context, start, monkeypatch):
    large = [ec.Message.user("x" * 10**6)] * 3  # So that the file is written before the commit.
    step = context.Barrier(2, timeout=30)

    def intrude():
        step.wait()
        with pytest.raises(ec.StorageError, match="locked"):
            ec.Store(path, timeout=0.2)
        step.wait()

    def copy_then_commit(connection):
        shutil.copy(path, tmp_path / "copy.db")
        step.wait()
        step.wait()
        monkeypatch.undo()
        connection.commit()

    intruder = start(intrude)
    with ec.Store(path) as store:
        monkeypatch.setattr(SQLiteConnection, "commit", copy_then_commit)
        store.append("chat", large)
    finish(intruder)
    assert contents(path) == {"chat": large}


def test_deleted_text_is_in_no_file(tmp_path, path):
    with ec.Store(path) as store:
        store.append("kept", A)
        store.append("secret id", [ec.Message.user("secret " * size) for size in (1, 100, 5000)])
        store.delete("secret id")
        assert [file for file in tmp_path.iterdir() if b"secret" in file.read_bytes()] == []


def test_a_file_that_is_replaced_is_followed_and_one_that_is_gone_is_missed(tmp_path, path):
    with ec.Store(path) as store:
        store.append("chat", A)
        store.backup(tmp_path / "backup.db")
        store.append("chat", A)
        os.replace(tmp_path / "backup.db", path)
        assert store.load("chat") == [A]
        path.unlink()
        for _ in range(2):
            with pytest.raises(ec.StorageError, match="No such file"):
                store.append("chat", A)


@pytest.mark.parametrize("files", ["version 2", "version 1", "with a log", "with a log and index"])
def test_a_store_in_a_read_only_folder_is_read(path, start, files):
    if files == "version 2":
        with ec.Store(path) as store:
            store.append("chat", A)
    else:
        write_version_1(path, {"chat": [A], "deleted": [A]})

    def read(copy):
        if os.getuid() == 0:
            os.setuid(65534)
        assert contents(copy) == {"chat": [A]}
        with ec.Store(copy) as store, pytest.raises(ec.StorageError, match=r"read-?only"):
            store.append("chat", A)

    # Not under `tmp_path`, which another user may be unable to enter.
    with tempfile.TemporaryDirectory() as folder:
        with outsider(path) as execute:
            if files != "version 2":
                for table in ("eventcodec_entries", "eventcodec_conversations"):
                    execute(f"DELETE FROM {table} WHERE rowid = 2")
            if files == "version 1":
                execute("PRAGMA wal_checkpoint")
            suffixes = ["", *["-wal"] * ("log" in files), *["-shm"] * ("index" in files)]
            for suffix in suffixes:
                os.chmod(shutil.copy(f"{path}{suffix}", folder), 0o444)
        os.chmod(folder, 0o555)
        finish(start(read, Path(folder, path.name)))
        assert len(os.listdir(folder)) == len(suffixes)


def test_a_backup_is_one_private_file_of_one_moment(tmp_path, path):
    stop = threading.Event()

    def write():
        with ec.Store(path) as other:
            while not stop.wait(0.001):
                other.append("chat", [A] * 7)

    with ec.Store(path) as store:
        store.append("chat", [A] * 7)
        writer = threading.Thread(target=write)
        writer.start()
        try:
            for number in range(5):
                store.backup(tmp_path / f"{number}.db")
        finally:
            stop.set()
            writer.join()
    assert sorted(os.listdir(tmp_path)) == [*(f"{number}.db" for number in range(5)), "chat.db"]
    for copy in tmp_path.glob("?.db"):
        assert len(contents(copy)["chat"]) % 7 == 0
        assert os.name != "posix" or stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_a_backup_of_version_1_needs_no_migration(tmp_path, path):
    write_version_1(path, {"chat": [A]})
    with ec.Store(path) as store, outsider(path) as execute:
        assert execute("SELECT version FROM eventcodec_schema") == [(1,)]
        store.backup(tmp_path / "copy.db")
        assert execute("SELECT version FROM eventcodec_schema") == [(1,)]
    assert contents(tmp_path / "copy.db") == {"chat": [A]}


@pytest.mark.parametrize("taken", ["copy.db", "copy.db-journal", "copy.db-wal"])
def test_a_backup_replaces_nothing(tmp_path, path, taken):
    (tmp_path / taken).write_text("mine")
    with ec.Store(path) as store:
        for target in (tmp_path / "copy.db", path):
            with pytest.raises(ec.StorageError, match=r"cannot be backed up.*exists"):
                store.backup(target)
    assert sorted(os.listdir(tmp_path)) == ["chat.db", taken]
    assert (tmp_path / taken).read_text() == "mine"
