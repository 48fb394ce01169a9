import hashlib
import re

import pytest

import eventcodec as ec

A, B = ec.Message.user("a"), ec.Message.user("b")


@pytest.fixture
def location(postgres_url):
    return postgres_url


def on_insert(sql, statement, when=""):
    body = f"BEGIN {statement}; RETURN NEW; END"
    sql(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    sql(
        f"CREATE CONSTRAINT TRIGGER t AFTER INSERT ON eventcodec_entries {when} "
        "FOR EACH ROW EXECUTE FUNCTION f()"
    )


def disconnect(sql):
    ended = sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
    )
    assert (True,) in ended


@pytest.mark.parametrize("scheme", ["postgres", "PostgreSQL", " postgresql"])
def test_spellings_of_the_url(location, store, scheme):
    store.append("chat", A)
    with ec.Store(f"{scheme}://{location.partition('://')[2]}\n") as same:
        assert same.load("chat") == [A]


def test_an_applications_tables_may_share_the_database(location, sql):
    sql("CREATE TABLE entries AS SELECT 7 AS n")
    with ec.Store(location) as store:
        assert store.append("chat", A) == 1
    assert sql("SELECT n FROM entries") == [(7,)]


def test_a_lost_connection_is_replaced(store, sql):
    store.append("chat", A)
    disconnect(sql)
    assert store.append("chat", B) == 2
    disconnect(sql)
    assert store.load("chat") == [A, B]


def test_a_write_that_keeps_losing_its_connection_fails(store, sql):
    on_insert(sql, "PERFORM pg_terminate_backend(pg_backend_pid())")
    with pytest.raises(ec.StorageError, match="connection"):
        store.append("chat", A)
    assert store.load("chat") == []


def test_a_commit_of_unknown_outcome_is_not_repeated(store, sql):
    sql("CREATE SEQUENCE attempts")
    on_insert(
        sql,
        "PERFORM nextval(''attempts''), pg_terminate_backend(pg_backend_pid()), pg_sleep(1)",
        when="INITIALLY DEFERRED",
    )
    with pytest.raises(ec.StorageError, match="may or may not be stored"):
        store.append("chat", A)
    assert sql("SELECT nextval('attempts')") == [(2,)]


def test_a_servers_defaults_do_not_weaken_writes(location, store, sql):
    sql("CREATE TABLE seen (commits text, isolation text)")
    settings = "current_setting(''synchronous_commit''), current_setting(''transaction_isolation'')"
    on_insert(sql, f"INSERT INTO seen VALUES ({settings})")
    defaults = "%20-csynchronous_commit%3Doff%20-cdefault_transaction_isolation%3Dserializable"
    with ec.Store(location + defaults) as lax:
        lax.append("chat", A)
    assert sql("SELECT * FROM seen") == [("on", "read committed")]


def test_a_held_lock_times_out_only_its_own_conversation(location):
    import psycopg

    lock = int.from_bytes(hashlib.sha256(b"held").digest()[:8], signed=True)
    with ec.Store(location, timeout=0.05) as store, psycopg.connect(location) as other:
        other.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
        with pytest.raises(ec.StorageError, match="lock timeout"):
            store.append("held", A)
        assert store.append("free", A) == 1


def test_a_wrong_password_is_reported_and_not_shown(location):
    with pytest.raises(ec.StorageError, match="authentication failed") as caught:
        ec.Store(re.sub(r"//[^@/]*@", "//nobody:hunter2@", location))
    assert "hunter2" not in repr(caught.value)
    assert caught.value.__context__ is None
