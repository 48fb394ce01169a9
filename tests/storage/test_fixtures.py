import json
import os
import pickle
import shutil
import subprocess
import sys
import typing

import pytest

import eventcodec as ec
from tests.storage import version_1, version_2
from tests.storage.strategies import TAGS
from tests.storage.version_1 import CONVERSATIONS, FOLDER, HISTORY

DOCUMENTS = {
    "v1/history": version_1.HISTORY,
    "v2/history": version_2.HISTORY,
    "v2/replies": version_2.REPLIES,
}
each_addition = pytest.mark.parametrize(
    "entry", version_2.HISTORY + version_2.REPLIES, ids=lambda entry: type(entry).__name__
)


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("format", ["json", "msgpack", "cbor"])
def test_files_of_each_version_are_read_and_written(name, format):
    data = (FOLDER.parent / f"{name}.{format}").read_bytes()
    assert repr(ec.loads(data, format)) == repr(DOCUMENTS[name])
    assert ec.dumps(DOCUMENTS[name], format) == data


@each_addition
def test_each_addition_alone_makes_a_document_version_2(entry):
    assert json.loads(ec.dumps([entry]))["version"] == 2


def test_a_reply_with_no_server_or_reasoning_tokens_stays_version_1():
    reply = ec.Message("assistant", "Hi", ec.Origin("chat", "a", "b"), usage=ec.Usage(1, 9))
    assert json.loads(ec.dumps([reply]))["version"] == 1


def run_released(released_code, expression, data):
    program = f"import sys, pickle, eventcodec as ec; sys.stdout.buffer.write({expression})"
    return subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, "PYTHONPATH": released_code},
        input=data,
        capture_output=True,
    )


@each_addition
def test_the_first_release_asks_for_an_upgrade_for_what_it_lacks(released_code, entry):
    done = run_released(released_code, "ec.loads(sys.stdin.read())", ec.dumps([entry]))
    assert b"StorageError" in done.stderr and b"upgrade" in done.stderr


def test_what_the_first_release_pickled_is_read(released_code):
    expression = "pickle.dumps((ec.loads(sys.stdin.read()), ec.Limits(max_depth=9)))"
    done = run_released(released_code, expression, ec.dumps(HISTORY))
    assert repr(pickle.loads(done.stdout)) == repr((HISTORY, ec.Limits(max_depth=9)))


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_database_of_each_version_opens_and_grows(tmp_path, version):
    with ec.Store(shutil.copy(FOLDER.with_name(version) / "store.sqlite", tmp_path)) as store:
        assert {id: store.load(id) for id in store.conversations()} == CONVERSATIONS
        store.append("chat", HISTORY, expected_length=len(HISTORY))
        assert store.load("chat") == HISTORY * 2


def test_the_fixtures_hold_every_type_and_escape():
    text = "".join(
        (each.FOLDER / "history.json").read_text("utf-8") for each in (version_1, version_2)
    )
    for kind in typing.get_args(ec.Entry) + typing.get_args(ec.Block):
        assert f'"type":"{kind.__struct_config__.tag}"' in text
    for word in [*TAGS, '"type":"escaped"']:
        assert word in text
