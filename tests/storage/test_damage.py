"""Whatever happens to a store's rows or bytes, a call gives the right answer or an error."""

import os
import random
import zlib
from collections import Counter
from contextlib import suppress

import msgpack
import pytest

import eventcodec as ec
from tests.storage.support import contents, key, write_version_1

A, B, C = (ec.Message.user(text) for text in "abc")
HEADS = ["eventcodec_heads", "eventcodec_head_copies"]
CHATS = {
    id: [ec.Message.user(f"{id} says {number}") for number in range(40)]
    for id in ("ann/1", "ann/2", "bob/1")
}

FLIPS = int(os.environ.get("EVENTCODEC_FLIPS", 200))
SEED = int(os.environ.get("EVENTCODEC_FLIP_SEED", 1))


@pytest.mark.parametrize(
    ("data", "checksum_fits", "cause"),
    [
        (ec.dumps([B], "msgpack").replace(b"\xa1b", b"\xa1x"), False, "wrong checksum"),
        (b"\xc1junk", False, "not a history"),
        (b"", True, "not a history"),
        (ec.dumps([A, B], "msgpack"), True, "exactly one entry"),
        (msgpack.packb({"version": 99, "entries": [{"type": "new"}]}), True, "version 99.*upgrade"),
    ],
    ids=["changed", "junk", "empty", "two entries", "newer"],
)
def test_a_corrupt_row_is_named_kept_and_never_copied(store, sql, data, checksum_fits, cause):
    store.append("chat", [A, B, C])
    sql("UPDATE eventcodec_rows SET data = ? WHERE position = 1", data)
    if checksum_fits:
        sql("UPDATE eventcodec_rows SET checksum = ? WHERE position = 1", zlib.crc32(data, 1))
    for call in (lambda: store.load("chat"), lambda: store.fork("chat", "copy", 2)):
        with pytest.raises(ec.StorageError, match=f"conversation 'chat': entry 1 .*{cause}"):
            call()
    assert sql("SELECT data FROM eventcodec_rows WHERE position = 1") == [(data,)]
    assert store.load("chat", start=2) == [C]
    store.fork("chat", "rescued", 1)
    assert store.load("rescued") == [A]
    assert store.conversations() == ["chat", "rescued"]


@pytest.mark.parametrize("lost", [(0, 0), (1, 1), (2, 2), (1, 2), (0, 2)], ids=str)
def test_missing_rows_are_named_and_what_precedes_them_is_recovered(store, sql, lost):
    store.append("chat", [A, A, A])
    sql("DELETE FROM eventcodec_rows WHERE position BETWEEN ? AND ?", *lost)
    for call in (lambda: store.load("chat"), lambda: store.fork("chat", "copy")):
        with pytest.raises(ec.StorageError, match=f"entry {lost[0]} .*missing"):
            call()
    assert store.conversations() == ["chat"]
    store.fork("chat", "rescued", lost[0])
    assert store.load("rescued") == [A] * lost[0]


def test_nothing_is_built_on_a_missing_end(store, sql):
    store.append("chat", [A, B, C])
    sql("DELETE FROM eventcodec_rows WHERE position = 2")
    for call in (
        lambda: store.append("chat", A),
        lambda: store.length("chat"),
        lambda: store.load("chat", start=3),
    ):
        with pytest.raises(ec.StorageError, match=r"entry 2 .*missing"):
            call()


def test_a_row_of_another_conversation_is_refused(store, sql):
    store.append("chat", [A, A, A])
    store.append("other", [B, B, B])
    sql("DELETE FROM eventcodec_rows WHERE conversation = ? AND position = 1", key("chat"))
    sql("UPDATE eventcodec_rows SET conversation = ? WHERE position = 1", key("chat"))
    with pytest.raises(ec.StorageError, match=r"entry 1 .*not one of this conversation's"):
        store.load("chat")


@pytest.mark.parametrize("change", ["DELETE FROM {}", "UPDATE {} SET length = 1"])
@pytest.mark.parametrize("tables", [HEADS[:1], HEADS[1:], HEADS], ids=["first", "second", "both"])
def test_a_damaged_head_is_named_and_its_entries_are_recovered(store, sql, change, tables):
    store.append("chat", [A, B])
    for table in tables:
        sql(change.format(table))
    for call in (store.load, store.length, lambda id: store.append(id, C)):
        with pytest.raises(ec.StorageError, match="'chat': the record of its length"):
            call("chat")
    if tables != HEADS:
        assert store.conversations() == store.conversations(prefix="c", limit=1) == ["chat"]
    assert store.fork("chat", "rescued", 2) == 2
    assert store.delete("chat")
    assert {id: store.load(id) for id in store.conversations()} == {"rescued": [A, B]}


def test_a_list_that_is_damaged_in_both_tables_is_refused(store, sql):
    store.append("chat", A)
    for table in HEADS:
        sql(f"UPDATE {table} SET id = ?", b"chap")
    with pytest.raises(ec.StorageError, match="list of conversations is damaged"):
        store.conversations()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE eventcodec_schema SET version = 3", "schema version 3.*upgrade"),
        ("UPDATE eventcodec_schema SET version = 1", "eventcodec_conversations is missing"),
        ("DELETE FROM eventcodec_schema", "does not hold one version"),
        ("DROP TABLE eventcodec_schema", "not an eventcodec store"),
        ("DROP TABLE eventcodec_heads", "eventcodec_heads is missing"),
    ],
)
def test_a_schema_that_we_cannot_read_is_refused_untouched(location, store, sql, change, cause):
    store.append("chat", A)
    sql(change)
    with pytest.raises(ec.StorageError, match=cause):
        ec.Store(location)
    with pytest.raises(ec.StorageError):
        store.append("chat", B)
    assert sql("SELECT data FROM eventcodec_rows") == [(ec.dumps([A], "msgpack"),)]


def test_a_file_whose_list_of_tables_is_gone_is_not_taken_for_new(tmp_path):
    path = tmp_path / "chat.db"
    with ec.Store(path) as store:
        store.append("chat", A)
    damaged = bytearray(path.read_bytes())
    damaged[103:105] = b"\0\0"  # How many cells the first page has.
    path.write_bytes(damaged)
    with pytest.raises(ec.StorageError, match=r"damaged|malformed"):
        ec.Store(path)
    assert path.read_bytes() == damaged


def each_flipped(path):
    """Opens the file with one random bit flipped, again and again."""
    sound, chance = path.read_bytes(), random.Random(SEED)
    # Most of so small a file is free space, so half of the flips go beside a byte that is in use.
    used = [place for place in range(len(sound)) if any(sound[place : place + 2])]
    for trial in range(FLIPS):
        damaged = bytearray(sound)
        place = chance.choice(used) if trial % 2 else chance.randrange(len(sound))
        damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        with ec.Store(path, lazy=True) as store:
            yield store


def judge(tally, right, call, *arguments, **options):
    try:
        assert call(*arguments, **options) == right
    except ec.StorageError:
        tally["refused"] += 1
        return False
    tally["right"] += 1
    return True


def judge_reads(tally, store):
    judge(tally, list(CHATS), store.conversations)
    judge(tally, ["ann/1", "ann/2"], store.conversations, prefix="ann/")
    for id, history in CHATS.items():
        judge(tally, history, store.load, id)
        judge(tally, history[30:], store.load, id, start=30)
        judge(tally, 40, store.length, id)


def test_a_flipped_bit_gives_the_right_answer_or_an_error(tmp_path):
    path, tally = tmp_path / "chat.db", Counter()
    with ec.Store(path) as store:
        for turn in range(40):
            for id, history in CHATS.items():
                store.append(id, history[turn])
    for store in each_flipped(path):
        judge_reads(tally, store)
        judge(tally, ["bob/1", "ann/2"], store.conversations, limit=2, newest_first=True)
        for id, length in (("ann/1", None), ("bob/1", 25)):
            if judge(tally, length or 40, store.fork, id, f"copy of {id}", length):
                judge(tally, CHATS[id][:length], store.load, f"copy of {id}")
    assert tally["right"] > tally["refused"] > 0


def test_a_bit_flipped_in_version_1_is_not_hidden_by_the_migration(tmp_path):
    path, tally = tmp_path / "chat.db", Counter()
    write_version_1(path, CHATS)
    assert contents(path) == CHATS
    for store in each_flipped(path):
        with suppress(ec.StorageError):
            store.append("nothing", [])
            for id, history in CHATS.items():
                judge(tally, history, store.load, id)
            judge(tally, list(CHATS), store.conversations)
    assert tally["right"] > tally["refused"] > 0


@pytest.mark.parametrize("keeps_the_tables", [True, False])
def test_a_reader_notices_a_newer_schema_while_it_is_open(store, sql, keeps_the_tables):
    store.append("chat", A)
    sql("UPDATE eventcodec_schema SET version = 3")
    if not keeps_the_tables:
        sql("DROP TABLE eventcodec_rows")
    for call in (store.load, store.length):
        with pytest.raises(ec.StorageError, match=r"schema version 3.*upgrade"):
            call("chat")
