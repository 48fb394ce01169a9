"""The command on a PostgreSQL store, and on URLs where none belongs."""

import re

import pytest

import eventcodec as ec
from tests.storage.conftest import postgres_url as postgres_url
from tests.storage.support import outsider, write_version_1

HISTORY = [ec.Message.user("Hi"), ec.Message.assistant("Hello"), ec.Message.user("Bye")]
TARGET = ("--api", "converse", "--model", "amazon.nova-pro-v1:0")


def test_postgresql_is_read(cli, postgres_url):
    with ec.Store(postgres_url) as store:
        store.append("one", HISTORY)
        assert ec.loads(cli("convert", postgres_url).data) == HISTORY
        store.append("two", HISTORY[0])
    assert len(cli("replay", postgres_url, "-c", "one", *TARGET).json["messages"]) == 3
    assert cli("check", postgres_url, "-c", "two", *TARGET).status == 0
    undecided = cli("convert", postgres_url)
    assert undecided.status == 2 and "'one', 'two'" in undecided.messages


def test_a_store_of_version_1_is_read_and_not_migrated(cli, postgres_url):
    for location in ("chat.db", postgres_url):
        write_version_1(location, {"one": HISTORY})
        assert ec.loads(cli("convert", location).data) == HISTORY
        with outsider(location) as execute:
            assert execute("SELECT version FROM eventcodec_schema") == [(1,)]


def test_reading_creates_no_tables(cli, postgres_url):
    for _ in range(2):
        result = cli("convert", postgres_url)
        assert result.status == 3 and "has no eventcodec store" in result.messages


def test_a_wrong_password_is_not_shown(cli, postgres_url):
    result = cli("convert", re.sub(r"//[^@/]*@", "//nobody:hunter2@", postgres_url))
    assert result.status == 3 and "authentication failed" in result.messages
    assert "hunter" not in result.messages


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter@hunter@db/chats",
        "postgresql://me:hunter'\\\n hunter@@db/" + "c" * 200,
        "postgresql:/me:hunter@db/chats",
        "me:hunter@db/chats",
        "host=db/x password=hunter",
    ],
    ids=range(5),
)
@pytest.mark.parametrize(
    "command",
    [
        "{}",
        "convert {}",
        "inspect {}",
        "convert chat.db {}",
        "convert chat.db -o {}",
        "convert chat.db -o{} --to json",
        "convert chat.db -c {}",
        "convert --from={}",
        "convert --database={}",
    ],
)
def test_no_error_shows_a_password(cli, command, url):
    with ec.Store("chat.db") as store:
        store.append("one", HISTORY)
    result = cli(*[word.format(url) for word in command.split()])
    assert result.status != 0 and "URL" in result.messages
    assert "hunter" not in result.messages + result.text
