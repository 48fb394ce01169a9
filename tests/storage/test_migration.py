"""From schema version 1 to 2, and beside workers of the release that wrote version 1."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import pytest

import eventcodec as ec
from eventcodec._storage import migration
from tests.storage.support import contents, finish, is_postgres, key, outsider, write_version_1
from tests.storage.version_1 import CONVERSATIONS

A, B, C = (ec.Message.user(text) for text in "abc")

WORKER = """
import sys, eventcodec as ec
assert ec.__file__.startswith(sys.argv[2]), ec.__file__
store, say = ec.Store(sys.argv[1], lazy=True), ec.Message.user
for line in sys.stdin:
    try:
        print(eval(line), flush=True)
    except ec.StorageError as error:
        print("StorageError:", error, flush=True)
"""


@pytest.fixture
def old_worker(released_code, location):
    """A process of the released code, as a function that has it evaluate an expression."""
    with subprocess.Popen(
        [sys.executable, "-c", WORKER, location, released_code],
        env={**os.environ, "PYTHONPATH": released_code},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def ask(expression):
            print(expression, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        ask.process = process
        yield ask
        process.kill()


def version(sql):
    return sql("SELECT version FROM eventcodec_schema")[0][0]


def test_reading_migrates_nothing(location, sql):
    write_version_1(location, CONVERSATIONS)
    assert contents(location) == CONVERSATIONS
    with ec.Store(location) as store:
        assert store.length("chat") == len(CONVERSATIONS["chat"])
        assert store.load("chat", start=2) == CONVERSATIONS["chat"][2:]
        assert store.load("absent") == []
        assert store.conversations(prefix="c") == store.conversations(limit=1) == ["chat"]
    assert version(sql) == 1


@pytest.mark.parametrize(
    ("write", "after"),
    [
        (lambda store: store.append("chat", C, 2), {"chat": [A, B, C], "other": [C]}),
        (lambda store: store.append("absent", []), {"chat": [A, B], "other": [C]}),
        (lambda store: store.fork("chat", "new", 1), {"chat": [A, B], "new": [A], "other": [C]}),
        (lambda store: store.delete("chat"), {"other": [C]}),
    ],
    ids=["append", "empty append", "fork", "delete"],
)
def test_the_first_write_migrates_under_an_open_reader(location, sql, write, after):
    write_version_1(location, {"chat": [A, B], "other": [C]})
    with ec.Store(location) as reader, ec.Store(location) as writer:
        assert reader.load("chat") == [A, B]
        write(writer)
        assert {id: reader.load(id) for id in reader.conversations()} == after
    assert version(sql) == 2


def test_a_migration_may_take_longer_than_the_timeout(location, monkeypatch):
    write_version_1(location, {"chat": [A]})
    create_tables = migration.create_tables
    monkeypatch.setattr(migration, "create_tables", lambda to: (time.sleep(0.6), create_tables(to)))
    with ec.Store(location, timeout=0.5) as store:
        assert store.append("chat", B) == 2


def test_racing_openers_migrate_once_and_lose_nothing(location, context, start):
    write_version_1(location, {"chat": [A] * 50})
    together = context.Barrier(6)

    def work(number):
        together.wait()
        with ec.Store(location) as store:
            for _ in range(number * 2):
                assert store.load("chat")[:50] == [A] * 50
            store.append("chat", B)

    finish(*[start(work, number) for number in range(6)])
    assert contents(location) == {"chat": [A] * 50 + [B] * 6}


def test_sigkill_before_any_statement_leaves_one_version_or_the_other(location, sql, start):
    # More than SQLite's cache holds, so that the file is written before the commit.
    before = {"chat": [A, B], "large": [ec.Message.user("x" * 10**6)] * 3}
    write_version_1(location, before)

    def write(fatal):
        store, statements = ec.Store(location), count()
        kind = store._run(type)
        execute = kind.execute

        def execute_or_die(self, statement, *parameters):
            is_change = statement.split()[0] in ("CREATE", "INSERT", "DROP", "UPDATE", "COMMIT")
            if is_change and next(statements) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return execute(self, statement, *parameters)

        kind.execute = execute_or_die
        store.append("chat", [])

    for fatal in count():
        process = start(write, fatal)
        process.join(60)
        assert process.exitcode == -signal.SIGKILL
        assert contents(location) == before
        if version(sql) == 2:
            break
    assert fatal > 12


@pytest.mark.parametrize(
    ("damage", "position"),
    [
        ("UPDATE eventcodec_entries SET checksum = 7 WHERE position = 1 AND", 1),
        ("UPDATE eventcodec_entries SET position = 9 WHERE position = 1 AND", 1),
        ("DELETE FROM eventcodec_entries WHERE position = 1 AND", 1),
        ("DELETE FROM eventcodec_entries WHERE", 0),
    ],
)
def test_damage_stays_damage_and_harms_no_other_conversation(location, sql, damage, position):
    write_version_1(location, {"bad": [A, B, C], "good": [A, B, C]})
    sql(f"{damage} conversation = ?", key("bad"))
    with ec.Store(location) as store:
        for length in (4, 5):  # Before the migration, and after it.
            with pytest.raises(ec.StorageError, match=f"'bad': entry {position} "):
                store.load("bad")
            assert store.conversations() == ["bad", "good"]
            assert store.append("good", A) == length
        store.fork("bad", "rescued", position)
        assert store.load("rescued") == [A, B, C][:position]


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM eventcodec_conversations", "UPDATE eventcodec_conversations SET id = 'x'"],
)
def test_a_conversation_that_lost_its_id_is_kept_and_gets_it_back(location, sql, damage):
    write_version_1(location, {"chat": [A, B]})
    sql(damage)
    with ec.Store(location) as store:
        store.append("other", C)
        assert store.load("chat") == [A, B]
        with pytest.raises(
            ec.StorageError, match=f"id of a conversation is lost.*{key('chat').hex()}"
        ):
            store.conversations()
        store.append("chat", [])
    assert contents(location) == {"chat": [A, B], "other": [C]}


@pytest.mark.parametrize("broken", ["row", "index"])
def test_a_broken_page_costs_only_the_entries_on_it(tmp_path, broken):
    path, last = tmp_path / "chat.db", ec.Message.user("last " * 700)
    write_version_1(path, {"good": [A] * 100, "bad": [ec.Message.user("x" * 3500), last]})
    with outsider(path) as execute:
        ((page_size,),) = execute("PRAGMA page_size")
        ((index,),) = execute("SELECT max(rootpage) FROM sqlite_master WHERE type = 'index'")
    data = bytearray(path.read_bytes())
    page = data.rindex(b"last last") // page_size if broken == "row" else index - 1
    data[page * page_size] = 0xFF  # No page is of this kind.
    path.write_bytes(data)
    with ec.Store(path) as store:
        assert store.append("good", B) == 101
        assert store.load("good") == [A] * 100 + [B]
        assert store.conversations() == ["bad", "good"]
        if broken == "row":
            with pytest.raises(ec.StorageError, match="'bad': entry 1 "):
                store.load("bad")
            assert store.fork("bad", "rescued", 1) == 1
        else:
            assert store.load("bad", start=1) == [last]


def test_a_migration_that_fails_says_so_and_loses_nothing(location, sql):
    write_version_1(location, {"chat": [A]})
    sql("CREATE TABLE eventcodec_rows (mine INTEGER)")
    with ec.Store(location) as store:
        with pytest.raises(ec.StorageError, match=r"cannot be migrated: .*eventcodec_rows"):
            store.append("chat", B)
        assert store.load("chat") == [A]
    assert version(sql) == 1


def test_an_old_worker_and_the_migration_never_both_go_on(location, old_worker):
    assert old_worker("store.append('chat', say('a'))") == "1"
    with ec.Store(location, timeout=0.5) as store:
        assert store.load("chat") == [A]
        if is_postgres(location):
            store.append("chat", B)
            for call in ("append('chat', say('x'))", "load('chat')", "length('chat')",
                         "fork('chat', 'x')", "delete('chat')", "conversations()"):  # fmt: skip
                answer = old_worker(f"store.{call}")
                assert answer.startswith("StorageError") and "does not exist" in answer
        else:
            with pytest.raises(ec.StorageError, match=r"older eventcodec.*close that one"):
                store.append("chat", C)
            assert old_worker("store.append('chat', say('b'))") == "2"
    old_worker("store.close()")
    with ec.Store(location) as store:
        store.append("chat", C)
    assert "version 2, and this release reads version 1; upgrade" in old_worker(
        "ec.Store(sys.argv[1])"
    )
    assert contents(location) == {"chat": [A, B, C]}


def test_every_append_that_an_old_worker_saw_succeed_is_migrated(location, old_worker):
    assert old_worker("store.append('chat', say('a'))") == "1"
    appends = "[print(store.append('chat', say('a')), flush=True) for _ in range(300)]"
    acknowledged = [old_worker(f"{appends} and store.close()")]
    with ec.Store(location) as store:
        store.append("other", B)
    while acknowledged[-1].isdigit():
        acknowledged.append(old_worker.process.stdout.readline().strip())
    assert contents(location) == {"chat": [A] * int(acknowledged[-2]), "other": [B]}


def test_what_a_killed_old_worker_stored_is_migrated(location, old_worker):
    assert old_worker("store.append('chat', [say('a')] * 200)") == "200"
    old_worker.process.kill()
    old_worker.process.wait()
    with ec.Store(location) as store:
        store.append("chat", B)
    assert contents(location) == {"chat": [A] * 200 + [B]}


def test_a_write_that_is_given_up_during_its_migration_is_not_made(location, sql, monkeypatch):
    write_version_1(location, {"chat": [A]})
    create = migration.create_tables
    monkeypatch.setattr(migration, "create_tables", lambda to: (to.deadline.abandon(), create(to)))
    with ec.Store(location) as store, pytest.raises(ec.StorageError, match="nothing was written"):
        store.append("chat", B)
    assert contents(location) == {"chat": [A]}
    assert version(sql) == (1 if is_postgres(location) else 2)
