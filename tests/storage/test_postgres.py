import re
import socket
import uuid

import pytest

import eventcodec as ec
from tests.storage.support import relay, write_version_1

A, B = ec.Message.user("a"), ec.Message.user("b")


@pytest.fixture
def location(postgres_url):
    return postgres_url


def on_insert(sql, statement, when=""):
    body = f"BEGIN {statement}; RETURN NEW; END"
    sql(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    sql(
        f"CREATE CONSTRAINT TRIGGER t AFTER INSERT ON eventcodec_rows {when} "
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


def test_a_wrong_password_is_reported_and_not_shown(location):
    with pytest.raises(ec.StorageError, match="authentication failed") as caught:
        ec.Store(re.sub(r"//[^@/]*@", "//nobody:hunter2@", location))
    assert "hunter2" not in repr(caught.value)
    assert caught.value.__context__ is None


def searching(location, path):
    return f"{location.rpartition('%3D')[0]}%3D{path}"


@pytest.fixture
def schemas(sql):
    """The test's schema, and a second one whose name needs quotes."""
    ((first,),) = sql("SELECT current_schema()")
    sql(f'CREATE SCHEMA "B""{first}"')
    yield first, f'"B""{first}"'
    sql(f'DROP SCHEMA "B""{first}" CASCADE')


def test_only_the_first_schema_of_the_search_path_is_used(location, store, schemas):
    shared, own = schemas
    store.append("chat", A)
    both = searching(location, f"{own},{shared}")
    with pytest.raises(ec.StorageError, match=f"no store in 'B\"{shared}'.*one in '{shared}'; set"):
        ec.Store(both)
    ec.Store(searching(location, own)).close()
    with ec.Store(both) as tenant:
        assert tenant.conversations() == []
        tenant.append("chat", B)
    with ec.Store(searching(location, f'"$user",{shared.upper()},{own}')) as same:
        assert same.load("chat") == [A]


def test_a_first_schema_that_does_not_exist_is_not_skipped(location, store, schemas):
    with pytest.raises(ec.StorageError, match="'absent' is first in the search path"):
        ec.Store(searching(location, f"absent,{schemas[0]}"))


@pytest.fixture
def role(location, sql):
    """A user with no rights to any table, and its URL."""
    name = f"role_{uuid.uuid4().hex}"
    ((schema,),) = sql("SELECT current_schema()")
    sql(f"CREATE ROLE {name} LOGIN PASSWORD 'dummy'")
    sql(f"GRANT USAGE ON SCHEMA {schema} TO {name}")
    yield name, re.sub(r"//[^@/]*@", f"//{name}:dummy@", location)
    sql(f"DROP OWNED BY {name}")
    sql(f"DROP ROLE {name}")


def test_a_connection_that_became_read_only_is_replaced(store, sql, role):
    name, url = role
    store.append("chat", A)
    sql(f"GRANT pg_read_all_data, pg_write_all_data TO {name}")
    sql(f"ALTER ROLE {name} SET default_transaction_read_only = on")
    with ec.Store(url) as demoted:
        with pytest.raises(ec.StorageError, match="read-only"):
            demoted.append("chat", B)
        assert demoted.load("chat") == [A]  # This leaves a read-only connection in the pool.
        sql(f"ALTER ROLE {name} RESET default_transaction_read_only")
        assert demoted.append("chat", B) == 2


def test_a_host_that_is_down_gives_way_to_the_next(location, store):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        hosts = location.replace("@", f"@127.0.0.1:{down.getsockname()[1]},", 1)
        with ec.Store(hosts) as failed_over:
            assert failed_over.append("chat", A) == 1


def test_only_the_owner_migrates_and_other_users_keep_their_rights(location, sql, role):
    name, url = role
    write_version_1(location, {"chat": [A]})
    tables = "eventcodec_schema, eventcodec_conversations, eventcodec_entries"
    sql(f"GRANT SELECT, INSERT, DELETE ON {tables} TO {name}")
    with ec.Store(url) as application:
        with pytest.raises(ec.StorageError, match="cannot be migrated: permission denied"):
            application.append("chat", B)
        with ec.Store(location) as owner:
            owner.append("chat", [])
        assert application.append("chat", B) == 2
        assert application.delete("chat")


def test_backup_points_to_pg_dump(store, tmp_path):
    with pytest.raises(ec.StorageError, match="use pg_dump"):
        store.backup(tmp_path / "copy.db")
    assert not list(tmp_path.iterdir())


def test_a_load_or_a_length_is_one_exchange_with_the_server(location, store):
    store.append("chat", [A, B])
    with relay(location) as server, ec.Store(server.url) as relayed:
        server.requests = 0
        assert relayed.load("chat") == [A, B]
        assert relayed.load("chat", start=1) == [B]
        assert relayed.load("absent") == []
        assert relayed.length("chat") == 2
        assert server.requests == 4


def test_a_migration_drops_no_rows_that_a_policy_hides(location, sql, role):
    name, url = role
    write_version_1(location, {"chat": [A, B]})
    sql(f"GRANT CREATE ON SCHEMA {sql('SELECT current_schema()')[0][0]} TO {name}")
    for table in ("schema", "conversations", "entries"):
        sql(f"ALTER TABLE eventcodec_{table} OWNER TO {name}")
    sql("ALTER TABLE eventcodec_entries ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    sql("CREATE POLICY some_rows ON eventcodec_entries USING (position = 0)")
    with ec.Store(url) as owner, pytest.raises(ec.StorageError, match="row-level security"):
        owner.append("other", A)
    assert sql("SELECT count(*) FROM eventcodec_entries") == [(2,)]
