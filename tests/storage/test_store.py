import json
import zlib

import pytest
from hypothesis import given, settings

import eventcodec as ec
from tests import wire
from tests.storage import strategies
from tests.storage.version_1 import HISTORY

A, B, C = (ec.Message.user(text) for text in "abc")
MODEL = wire.CLAUDE


def reply(*blocks, stop="end_turn"):
    return ec.read_message(wire.converse(*blocks, stop=stop), "converse", model=MODEL)


def tool_turn(result, arguments="{}"):
    call = reply(wire.thinking(0, "hm", "c2ln"), wire.call(1, "t1", arguments), stop="tool_use")
    return [A, call, ec.Message.user(ec.ToolResult("t1", result))]


def reloaded(location, history):
    with ec.Store(location) as store:
        store.append("chat", history)
    with ec.Store(location) as store:
        loaded = store.load("chat")
    assert repr(loaded) == repr(history)
    return loaded


def request(history):
    return ec.replay(history, "converse", model=MODEL)


def result_content(messages):
    return messages[2]["content"][0]["toolResult"]["content"]


def test_a_nul_is_kept(location):
    assert reloaded(location, tool_turn("a\0b"))[2].content[0].content[0].text == "a\0b"


def test_a_lone_surrogate_is_kept_and_replaced_only_in_a_request(location):
    loaded = reloaded(location, tool_turn("cut \ud83d"))
    assert result_content(request(loaded).messages) == [{"text": "cut \ufffd"}]


def test_a_surrogate_pair_split_over_deltas_is_one_character(location):
    assert reloaded(location, [reply(wire.text(0, "\ud83d", "\ude00"))])[0].text == "😀"


def test_key_order_is_kept(location):
    history = tool_turn("ok", '{"zz":1,"a":2}')
    body = request(reloaded(location, history)).json()
    assert body == request(history).json()
    assert b'{"zz":1,"a":2}' in body


def test_integers_past_64_bits_are_kept(location):
    numbers = {"n": [2**64, -(2**63) - 1]}
    loaded = reloaded(location, tool_turn(ec.Json(numbers), json.dumps(numbers)))
    assert loaded[1].tool_calls[0].input == loaded[2].content[0].content[0].value == numbers


def test_image_bytes_are_kept(location):
    sent = request(reloaded(location, tool_turn(ec.Media("image", "png", b"\x00\xff"))))
    assert result_content(sent.messages)[0]["image"]["source"] == {"bytes": b"\x00\xff"}
    on_the_wire = json.loads(sent.json())["messages"]
    assert result_content(on_the_wire)[0]["image"]["source"] == {"bytes": "AP8="}


def test_a_late_checkpoint_keeps_the_other_writers_message(location, store):
    store.append("chat", [A, reply(wire.text(0, "old answer"))])
    checkpoint = ec.Checkpoint("the summary", len(store.load("chat")))
    with ec.Store(location) as other:
        other.append("chat", ec.Message.user("meanwhile"))
    store.append("chat", checkpoint)
    body = request(store.load("chat")).json()
    assert b"the summary" in body
    assert b"meanwhile" in body
    assert b"old answer" not in body


def test_every_type_and_escape(location):
    assert reloaded(location, HISTORY) == HISTORY


@settings(max_examples=20)
@given(message=strategies.messages, id=strategies.texts)
def test_any_message_under_any_id(store, message, id):
    store.append(id, message)
    assert store.conversations() == [id]
    assert repr(store.load(id)) == repr([message])
    store.delete(id)


def test_a_row_is_a_history_of_one_entry(store, sql):
    store.append("chat", [A, B])
    rows = sql("SELECT position, checksum, data FROM eventcodec_rows ORDER BY position")
    assert [ec.loads(data, "msgpack") for _, _, data in rows] == [[A], [B]]
    assert all(zlib.crc32(data, position) == checksum for position, checksum, data in rows)


def test_ids_stay_text(store):
    long = "".join(map(chr, range(0x4E00, 0x9E00)))
    ids = ["", " ", "7", "007", "7.0", "a", "A", "a ", "a\0", "a\0b", "\ud83d", "\ud83d\ude00"]
    ids += ["😀", "é", "e\u0301", "%s", "?", "%", "'; DROP TABLE eventcodec_rows; --"]
    ids += [long, long + "x"]
    for id in ids:
        store.append(id, ec.Message.user(id))
    assert store.conversations() == sorted(ids)
    assert [store.load(id) for id in ids] == [[ec.Message.user(id)] for id in ids]
    for prefix in [*ids, "_", "\\", "a%", long[:100], long[:100] + "x"]:
        assert store.conversations(prefix=prefix) == sorted(i for i in ids if i.startswith(prefix))


def test_conversations_are_listed_by_prefix_and_by_last_change(store):
    for id in ("ann/1", "bob/1", "ann/3", "ann/2", "ann/1"):
        store.append(id, A)
    store.fork("ann/3", "ann/0")
    store.append("ann/3", [])
    assert store.conversations(limit=2) == ["ann/0", "ann/1"]
    assert store.conversations(limit=0) == []
    assert store.conversations(newest_first=True) == ["ann/0", "ann/1", "ann/2", "ann/3", "bob/1"]
    store.append("ann/3", B)
    store.append("bob/1", B)
    assert store.conversations(prefix="ann/", limit=2, newest_first=True) == ["ann/3", "ann/0"]


def test_load_can_start_anywhere(store):
    history = [ec.Message.user(str(number)) for number in range(250)]
    store.append("chat", history)
    for start in (0, 1, 249, 250, 251, 2**63 - 1):
        assert store.load("chat", start=start) == history[start:]


def test_a_conversation_begun_again_has_another_generation(store, sql):
    def generations():
        return sql(
            "SELECT generation FROM eventcodec_heads UNION SELECT generation FROM eventcodec_rows"
        )

    store.append("chat", A)
    (first,) = generations()
    store.append("chat", B)
    assert generations() == [first]
    store.delete("chat")
    store.append("chat", [A, B])
    (second,) = generations()
    assert second != first


def test_append_takes_one_entry_or_many_and_gives_the_length(store):
    assert store.append("chat", []) == store.length("chat") == 0
    assert store.load("chat") == store.conversations() == []
    assert store.append("chat", A) == 1
    assert store.append("chat", iter([B, C])) == store.length("chat") == 3
    assert store.load("chat") == [A, B, C]


def test_expected_length(store):
    store.append("chat", A, expected_length=0)
    for wrong in (0, 2):
        with pytest.raises(ec.ConflictError, match=f"has 1 entries, not the expected {wrong}"):
            store.append("chat", B, expected_length=wrong)
    store.append("chat", C, expected_length=1)
    assert store.load("chat") == [A, C]


@pytest.mark.parametrize("bad", ["text", ec.Message.user(ec.Json({1})), ec.Checkpoint("s", 2)])
def test_a_bad_entry_stores_nothing(store, bad):
    with pytest.raises(ec.StorageError):
        store.append("chat", [A, bad])
    assert store.load("chat") == store.conversations() == []


def test_a_checkpoint_may_cover_only_what_precedes_it(store):
    store.append("chat", A)
    with pytest.raises(ec.StorageError, match="covers 3 entries, but only 2"):
        store.append("chat", [B, ec.Checkpoint("s", 3), C])
    assert store.append("chat", [B, ec.Checkpoint("s", 2)]) == 3


def test_a_failure_between_rows_stores_nothing(store, sql):
    sql("CREATE UNIQUE INDEX no_repeats ON eventcodec_rows (data)")
    with pytest.raises(ec.StorageError, match=r"(?i)unique"):
        store.append("chat", [A, B, A])
    assert store.load("chat") == store.conversations() == []
    assert store.append("chat", A) == 1


def test_forks_are_independent(store):
    store.append("chat", [A, B])
    assert store.fork("chat", "edit", 1) == 1
    assert store.fork("chat", "copy") == 2
    assert store.fork("chat", "blank", 0) == 0
    store.append("edit", C, expected_length=1)
    assert store.load("chat") == [A, B]
    assert [store.delete("chat"), store.delete("chat")] == [True, False]
    assert {id: store.load(id) for id in store.conversations()} == {"copy": [A, B], "edit": [A, C]}
    assert store.append("chat", C) == 1


def test_a_fork_overwrites_and_invents_nothing(store):
    store.append("chat", A)
    store.append("taken", B)
    for target in ("taken", "chat"):
        with pytest.raises(ec.ConflictError, match="already exists"):
            store.fork("chat", target, 1)
    with pytest.raises(ec.StorageError, match="has 1 entries, fewer than 2"):
        store.fork("chat", "new", 2)
    with pytest.raises(ec.StorageError, match="no conversation 'typo'"):
        store.fork("typo", "new")
    assert {id: store.load(id) for id in store.conversations()} == {"chat": [A], "taken": [B]}


def test_wrong_arguments(store, location):
    for call in (
        lambda: store.load(7),
        lambda: store.load("chat", start=-1),
        lambda: store.load("chat", start=None),
        lambda: store.conversations(prefix=b"a"),
        lambda: store.conversations(limit=-1),
        lambda: store.conversations(newest_first="no"),
        lambda: store.backup(None),
        lambda: store.backup(":memory:"),
        lambda: store.backup("postgresql://me:secret@db/chats"),
        lambda: store.append("chat", A, expected_length=-1),
        lambda: store.append("chat", A, expected_length=False),
        lambda: store.fork("chat", "new", 10**5000),
        lambda: ec.Store(location, timeout=0),
        lambda: ec.Store(location, timeout=float("inf")),
    ):
        with pytest.raises(ec.ArgumentError):
            call()


def test_a_closed_store_says_so(store):
    store.close()
    store.close()
    with pytest.raises(ec.StorageError, match="closed"):
        store.load("chat")


def test_opening_need_not_create(location, tmp_path):
    for _ in range(2):
        with pytest.raises(ec.StorageError, match=r"No such file|no eventcodec store"):
            ec.Store(location, create=False)
    assert not list(tmp_path.iterdir())
    ec.Store(location).close()
    with ec.Store(location, create=False) as store:
        assert store.append("chat", A) == 1
