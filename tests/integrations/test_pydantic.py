"""Our values in pydantic models and FastAPI routes."""

import json
import subprocess
import sys
from typing import Annotated

import jsonschema
import pytest
from fastapi import Body, FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from pydantic import BaseModel, TypeAdapter, ValidationError

import eventcodec as ec
from tests.storage import strategies, version_1, version_2
from tests.test_docs import ROOT, python_blocks

HISTORY = version_1.HISTORY + version_2.HISTORY + version_2.REPLIES
REPLY = HISTORY[2]
ANY_VALUE = TypeAdapter(ec.Entry | ec.Block | ec.Delta)
SCHEMAS = [
    jsonschema.Draft202012Validator(ANY_VALUE.json_schema(mode=mode))
    for mode in ("validation", "serialization")
]


class Chat(BaseModel):
    history: list[ec.Entry]
    draft: ec.Message | str | None = None
    usage: ec.Usage | None = None


class Message(BaseModel):
    """An application's own class, with the name of one of ours."""

    inner: ec.Message


@pytest.fixture(scope="module")
def client():
    app = FastAPI()

    @app.post("/message")
    def message(body: Annotated[ec.Message, Body()]) -> ec.Message:
        return body

    @app.post("/block")
    def block(body: Annotated[ec.Block, Body()]) -> ec.Block:
        return body

    @app.post("/delta", response_model=ec.Delta)
    def delta(body: Annotated[ec.Delta, Body()]):
        return body

    @app.post("/messages")
    def messages(body: list[ec.Message]) -> list[ec.Message]:
        return body

    @app.post("/chat")
    def chat(body: Chat) -> Chat:
        return body

    @app.post("/namesake")
    def namesake(body: Message) -> Message:
        return body

    @app.post("/unannotated")
    def unannotated(body: Annotated[ec.Entry | ec.Delta, Body()]):
        return body

    @app.post("/nested")
    def nested(body: list[ec.Entry]):
        return {"history": body}

    with TestClient(app) as running:
        yield running


@given(strategies.entries | strategies.blocks | strategies.deltas)
def test_pydantic_reads_writes_and_describes_the_form_of_to_dict(value):
    data = ec.to_dict(value)
    assert ANY_VALUE.validate_python(value) is value
    assert ANY_VALUE.dump_python(value, warnings="error") == data
    assert ANY_VALUE.validate_python(data) == value
    assert ANY_VALUE.validate_json(ANY_VALUE.dump_json(value, warnings="error")) == value
    for schema in SCHEMAS:
        schema.validate(data)


@pytest.mark.parametrize("draft", [REPLY, "text", None])
def test_a_model_holds_them_beside_other_types(draft):
    chat = Chat(history=HISTORY, draft=draft, usage=REPLY.usage)
    assert Chat.model_validate_json(chat.model_dump_json(warnings="error")) == chat
    jsonschema.validate(chat.model_dump(), Chat.model_json_schema())


@pytest.mark.parametrize(
    "data",
    [
        {"role": "user"},
        {"type": "text", "text": "a block"},
        {"type": "message", "role": "robot"},
        {"type": "message", "role": "user", "unknown": 1},
        {"type": "message", "role": "user", "extra": {}},
        {"type": "message", "role": "user", "content": [{"type": "text"}]},
    ],
)
def test_the_schema_and_the_validator_refuse_alike(data):
    adapter = TypeAdapter(ec.Message)
    with pytest.raises(ValidationError, match="not a valid Message"):
        adapter.validate_python(data)
    assert not jsonschema.Draft202012Validator(adapter.json_schema()).is_valid(data)


@pytest.mark.parametrize("value", [ec.Text("a"), ec.to_dict(ec.Text("\ud83d"))])
def test_a_value_of_another_class_is_refused(value):
    with pytest.raises(ValidationError, match="type is 'reasoning'"):
        TypeAdapter(ec.Reasoning).validate_python(value)


def test_a_preview_is_written_and_described_but_not_read():
    preview = ec.ToolInputPreview()
    values = [*preview.feed('{"a": [1.5, 2, true, "x'), preview.snapshot()]
    adapter = TypeAdapter(list[ec.PreviewChange | ec.PartialInput])
    data = json.loads(adapter.dump_json(adapter.validate_python(values)))
    assert data == list(map(ec.to_dict, values))
    jsonschema.validate(data, adapter.json_schema(mode="serialization"))
    with pytest.raises(ValidationError, match="only for display"):
        adapter.validate_python(data)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/message", ec.to_dict(REPLY)),
        ("/message", ec.to_dict(ec.Message.user("half \ud83d"))),
        ("/block", ec.to_dict(ec.RedactedReasoning(b"\xff"))),
        ("/delta", ec.to_dict(ec.ReasoningDelta(0, "Hm"))),
        ("/messages", list(map(ec.to_dict, HISTORY[:3]))),
        ("/chat", Chat(history=HISTORY).model_dump()),
        ("/namesake", {"inner": ec.to_dict(REPLY)}),
    ],
)
def test_a_route_takes_and_returns_what_its_openapi_says(client, path, body):
    assert client.post(path, json=body).json() == body
    document = client.get("/openapi.json").json()
    operation = document["paths"][path]["post"]
    for part in (operation["requestBody"], operation["responses"]["200"]):
        schema = part["content"]["application/json"]["schema"]
        checker = jsonschema.Draft202012Validator({**schema, "components": document["components"]})
        checker.validate(body)
        assert not checker.is_valid({"type": "future"})


def test_a_route_needs_no_return_annotation(client):
    history = list(map(ec.to_dict, HISTORY))
    for body in (*history, ec.to_dict(ec.BlockEnd(0, REPLY.content[0]))):
        assert client.post("/unannotated", json=body).json() == body
    assert client.post("/nested", json=history).json() == {"history": history}


@pytest.mark.parametrize(
    "fields",
    [
        '"unknown": 1',
        '"stop_reason": NaN',
        '"stop_reason": "\\ud83d"',
        '"\\ud83d": 1',
        '"usage": {"input_tokens": -1}',
        '"extra": "' + "[" * 10_000 + '"',
        '"content": ' + "[" * 600 + "]" * 600,
    ],
    ids=lambda fields: fields[:24],
)
@pytest.mark.parametrize("path", ["/message", "/unannotated"])
def test_a_bad_body_gets_a_short_422(client, path, fields):
    body = '{"type": "message", "role": "user", ' + fields + "}"
    response = client.post(path, content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert len(response.content) < 4000


def test_the_code_in_the_manual_runs():
    exec("\n".join(python_blocks(ROOT / "docs" / "web.md")), {"__name__": "__main__"})


def test_pydantic_is_not_loaded_until_it_asks():
    program = (
        "import sys, eventcodec as ec; ec.from_dict(ec.to_dict(ec.Text('a')));"
        "dir(ec.Text('a')); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pydantic", "pydantic_core"} & {*loaded}
