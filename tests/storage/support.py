"""Ways to get at a store's database behind its back."""

import hashlib
import re
import select
import socket
import sqlite3
import threading
import zlib
from contextlib import ExitStack, closing, contextmanager, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import eventcodec as ec


def key(id):
    return hashlib.sha256(id.encode("utf-8", "surrogatepass")).digest()[:16]


def is_postgres(location):
    return "://" in str(location)


def contents(location):
    with ec.Store(location, create=False) as store:
        return {id: store.load(id) for id in store.conversations()}


def finish(*processes):
    for process in processes:
        process.join(60)
        assert process.exitcode == 0


@contextmanager
def outsider(location):
    """Another program's connection, as a function that runs a statement and gives its rows."""
    if is_postgres(location):
        import psycopg

        connection = psycopg.connect(location, autocommit=True)
    else:
        connection = sqlite3.connect(location, isolation_level=None, check_same_thread=False)

    def execute(statement, *parameters):
        marked = statement.replace("?", "%s") if is_postgres(location) else statement
        cursor = connection.execute(marked, parameters)
        return cursor.fetchall() if cursor.description else None

    with closing(connection):
        yield execute


@contextmanager
def writer_of(location, id):
    """Holds the lock that a writer of this conversation takes."""
    with outsider(location) as execute:
        if is_postgres(location):
            execute("SELECT pg_advisory_lock(?)", int.from_bytes(key(id)[:8], signed=True))
        else:
            execute("BEGIN IMMEDIATE")
        yield


def write_version_1(location, conversations):
    """Makes a store as schema version 1 lays it out."""
    binary = "BYTEA" if is_postgres(location) else "BLOB"
    with outsider(location) as execute:
        if not is_postgres(location):
            execute("PRAGMA journal_mode = WAL")
        execute("BEGIN")
        execute("CREATE TABLE eventcodec_schema (version INTEGER NOT NULL)")
        execute("INSERT INTO eventcodec_schema VALUES (1)")
        execute(
            "CREATE TABLE eventcodec_conversations "
            f"(conversation {binary} NOT NULL PRIMARY KEY, id {binary} NOT NULL)"
        )
        execute(
            f"CREATE TABLE eventcodec_entries (conversation {binary} NOT NULL, "
            f"position BIGINT NOT NULL, checksum BIGINT NOT NULL, data {binary} NOT NULL, "
            "PRIMARY KEY (conversation, position))"
        )
        for id, entries in conversations.items():
            name = id.encode("utf-8", "surrogatepass")
            execute("INSERT INTO eventcodec_conversations VALUES (?, ?)", key(id), name)
            for position, entry in enumerate(entries):
                data = ec.dumps([entry], "msgpack")
                row = key(id), position, zlib.crc32(data, position), data
                execute("INSERT INTO eventcodec_entries VALUES (?, ?, ?, ?)", *row)
        execute("COMMIT")


@contextmanager
def relay(url):
    """Another address for the test's server.

    The connections that are open when a client sends `.freeze_at` go silent for good, as those of
    a stopped backend do. `.hang_ups` is released for each connection that its client closes,
    and `.requests` counts what clients send.
    """
    target = urlsplit(url)
    state = SimpleNamespace(freeze_at=None, hang_ups=threading.Semaphore(0), requests=0, open=True)
    peers, clients, frozen = {}, set(), set()

    def carry(source):
        data = b""
        with suppress(OSError):
            data = source.recv(65536)
            state.requests += source in clients
            if source in clients and state.freeze_at and state.freeze_at in data:
                state.freeze_at = None
                frozen.update(peers)
            if source not in frozen:
                peers[source].sendall(data)
        if not data:
            for end in (source, peers[source]):
                peers.pop(end).close()
            if source in clients:
                state.hang_ups.release()

    def serve(listener):
        while state.open:
            for ready in select.select([listener, *peers], [], [], 0.01)[0]:
                if ready is listener:
                    client = listener.accept()[0]
                    server = socket.create_connection((target.hostname, target.port or 5432))
                    peers.update({client: server, server: client})
                    clients.add(client)
                elif ready in peers:
                    carry(ready)
        for end in peers:
            end.close()

    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        state.address = f"127.0.0.1:{listener.getsockname()[1]}"
        state.url = re.sub(r"(?<=@)[^/]*", state.address, url, count=1) + "&sslmode=disable"
        thread = threading.Thread(target=serve, args=[listener])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, state, "open", False)
        yield state
