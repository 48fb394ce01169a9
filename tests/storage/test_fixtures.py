import shutil
import typing

import pytest

import eventcodec as ec
from tests.storage.strategies import TAGS
from tests.storage.version_1 import CONVERSATIONS, FOLDER, HISTORY


@pytest.mark.parametrize("format", ["json", "msgpack", "cbor"])
def test_version_1_files_are_read_and_written(format):
    data = (FOLDER / f"history.{format}").read_bytes()
    assert repr(ec.loads(data, format)) == repr(HISTORY)
    assert ec.dumps(HISTORY, format) == data


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_database_of_each_version_opens_and_grows(tmp_path, version):
    with ec.Store(shutil.copy(FOLDER.with_name(version) / "store.sqlite", tmp_path)) as store:
        assert {id: store.load(id) for id in store.conversations()} == CONVERSATIONS
        store.append("chat", HISTORY, expected_length=len(HISTORY))
        assert store.load("chat") == HISTORY * 2


def test_the_fixtures_hold_every_type_and_escape():
    text = (FOLDER / "history.json").read_text("utf-8")
    for kind in typing.get_args(ec.Entry) + typing.get_args(ec.Block):
        assert f'"type":"{kind.__struct_config__.tag}"' in text
    for word in [*TAGS, '"type":"escaped"']:
        assert word in text
