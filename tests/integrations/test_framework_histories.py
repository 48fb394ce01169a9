"""Histories that real frameworks made and saved, which come in and go back."""

import asyncio
import base64
import importlib
import json

import pytest
from msgspec.structs import replace

import eventcodec as ec
from eventcodec.testing import FakeBedrock
from tests.integrations.test_frameworks import require
from tests.test_docs import ROOT, python_blocks
from tests.wire import CLAUDE

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"
PDF = b"%PDF-1.4 \xfb\xff\xfe"
REDACTED = b"b3BhcXVl"
TOOL = ec.Tool("chart", "Draws a chart.", {"type": "object"})
SCRIPT = [
    ec.Message.assistant(
        ec.Reasoning("I need a chart."),
        ec.RedactedReasoning(REDACTED),
        "One moment.",
        ec.ToolCall("tooluse_1", "chart", '{"cityName":"Oslo"}'),
    ),
    ec.Message.assistant(ec.Reasoning("It shows snow."), "It is snowing."),
]
QUESTION = ec.Message.user(
    "Weather?", ec.Media("image", "png", PNG), ec.Media("document", "pdf", PDF, "notes")
)


def base64_of(data):
    return base64.b64encode(data).decode()


class Framework:
    def __init__(self, fake=None, folder=None):
        self.fake, self.folder = fake, folder
        self.package = require(self.requires)
        adapter = importlib.import_module(f"eventcodec.integrations.{self.name}")
        self.read = getattr(adapter, f"from_{self.name}")
        self.write = getattr(adapter, f"to_{self.name}")


class Strands(Framework):
    name = requires = "strands"

    def agent(self, streaming=True, **options):
        @self.package.tool
        def chart(cityName: str):
            """Draws a chart."""
            image = {"image": {"format": "png", "source": {"bytes": PNG}}}
            return {"status": "success", "content": [{"text": "Drawn"}, image]}

        model = require("strands.models").BedrockModel(
            model_id=CLAUDE, endpoint_url=self.fake.url, streaming=streaming
        )
        return self.package.Agent(model=model, tools=[chart], callback_handler=None, **options)

    def session(self):
        storage = require("strands.storage").LocalFileStorage(str(self.folder))
        return require("strands.session").SnapshotSessionManager("chat", storage=storage)

    def run_and_save(self, streaming):
        [question] = ec.write_messages([QUESTION], "converse")
        self.agent(streaming, session_manager=self.session())(question["content"])
        return self.agent(session_manager=self.session()).messages

    def go_on(self, messages):
        self.agent(messages=messages)("And tomorrow?")


class LangChain(Framework):
    name, requires = "langchain", "langchain_aws"

    def model(self):
        client = self.fake.boto3_client()
        model = self.package.ChatBedrockConverse(
            model=CLAUDE, client=client, bedrock_client=client, disable_streaming=False
        )
        return model.bind_tools([{"name": "chart", "description": "Draws.", "parameters": {}}])

    def run_and_save(self, streaming):
        def ask():
            first, *rest = (
                self.model().stream(history) if streaming else [self.model().invoke(history)]
            )
            history.append(sum(rest, first))

        kinds = require("langchain_core.messages")
        image = {"type": "image", "mime_type": "image/png", "base64": base64_of(PNG)}
        file = {"type": "file", "mime_type": "application/pdf", "base64": base64_of(PDF)}
        history = [kinds.HumanMessage(["Weather?", image, {**file, "name": "notes"}])]
        ask()
        history.append(kinds.ToolMessage(["Drawn", image], tool_call_id="tooluse_1", name="chart"))
        ask()
        return kinds.messages_from_dict(kinds.messages_to_dict(history))

    def go_on(self, messages):
        self.model().invoke([*messages, ("user", "And tomorrow?")])


class PydanticAi(Framework):
    name = requires = "pydantic_ai"

    def agent(self):
        def chart(cityName: str):
            """Draws a chart."""
            return ["Drawn", self.package.BinaryContent(PNG, media_type="image/png")]

        provider = require("pydantic_ai.providers.bedrock").BedrockProvider(
            bedrock_client=self.fake.boto3_client()
        )
        model = require("pydantic_ai.models.bedrock").BedrockConverseModel(
            CLAUDE, provider=provider
        )
        return self.package.Agent(model, tools=[chart])

    def run_and_save(self, streaming):
        async def watch(context, events):
            async for _ in events:
                pass

        binary = self.package.BinaryContent
        files = [binary(PNG, media_type="image/png"), binary(PDF, media_type="application/pdf")]
        handler = watch if streaming else None
        run = asyncio.run(self.agent().run(["Weather?", *files], event_stream_handler=handler))
        return self.package.ModelMessagesTypeAdapter.validate_json(run.all_messages_json())

    def go_on(self, messages):
        asyncio.run(self.agent().run("And tomorrow?", message_history=messages))


FRAMEWORKS = [Strands, LangChain, PydanticAi]
each_mode = pytest.mark.parametrize("streaming", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def fake():
    with FakeBedrock([*SCRIPT, "Sun.", "Sun."]) as running:
        yield running


@pytest.fixture(params=FRAMEWORKS)
def framework(request, fake, tmp_path):
    return request.param(fake, tmp_path)


def ask(fake, history):
    request = ec.replay(history, "converse", CLAUDE, tools=[TOOL])
    with ec.send(fake.boto3_client(), request) as reply:
        list(reply)
    return reply.message


def our_own_history(fake):
    history = [QUESTION, ask(fake, [QUESTION])]
    history.append(ec.Message.user(ec.ToolResult("tooluse_1", ["Drawn", QUESTION.content[1]])))
    return [*history, ask(fake, history)]


def assert_last_request_is_whole(fake):
    """The fake has checked each signature that was sent, so this checks that all were."""
    assert [request.rejection for request in fake.requests] == [None] * len(fake.requests)
    question, calling, results, answer, _ = ec.parse_messages(
        fake.requests[-1].body["messages"], "converse", CLAUDE
    )
    assert [question.text, *[each.data for each in question.content[1:]]] == ["Weather?", PNG, PDF]
    for sent, scripted in zip((calling, answer), SCRIPT, strict=True):
        thought, *rest = sent.content
        assert thought.signature
        assert (replace(thought, signature=None), *rest) == scripted.content
    [result] = results.content
    assert result.content == (ec.Text("Drawn"), QUESTION.content[1])


@each_mode
def test_a_saved_history_comes_in_and_is_replayed(framework, fake, streaming):
    history = framework.read(framework.run_and_save(streaming))
    assert {each.origin for each in history[1::2]} == {ec.Origin("converse", CLAUDE, "anthropic")}
    ask(fake, [*history, ec.Message.user("And tomorrow?")])
    assert_last_request_is_whole(fake)

    for_nova = ec.replay(history, "converse", "us.amazon.nova-pro-v1:0", tools=[TOOL])
    assert b"reasoningContent" not in for_nova.json()


@each_mode
def test_a_stored_history_goes_back_as_it_came(framework, fake, streaming):
    saved = framework.run_and_save(streaming)
    returned = framework.write(ec.loads(ec.dumps(framework.read(saved))))
    framework.go_on(saved)
    framework.go_on(returned)
    assert fake.requests[-1].body == fake.requests[-2].body
    assert_last_request_is_whole(fake)


def test_our_own_history_is_accepted_from_the_framework(framework, fake):
    framework.go_on(framework.write(our_own_history(fake)))
    assert_last_request_is_whole(fake)


@pytest.mark.parametrize("other", [LangChain, PydanticAi])
def test_a_history_moves_between_frameworks(framework, other, fake):
    other(fake).go_on(other().write(framework.read(framework.run_and_save(False))))
    assert_last_request_is_whole(fake)


def test_strands_gets_back_its_ids_and_metadata(fake, tmp_path):
    strands = Strands(fake, tmp_path)
    saved = strands.run_and_save(True)
    assert "tracking_id" in saved[0] and "metadata" in saved[1]
    assert strands.write(strands.read(saved)) == saved


def test_pydantic_ai_gets_back_its_ids_times_and_usage(fake):
    framework = PydanticAi(fake)
    saved = framework.run_and_save(True)
    dump = framework.package.ModelMessagesTypeAdapter.dump_json
    assert json.loads(dump(framework.write(framework.read(saved)))) == json.loads(dump(saved))


def test_what_langchain_is_given_survives_its_own_dumps(fake):
    langchain, saving = LangChain(fake), require("langchain_core.load")
    text = saving.dumps(langchain.write(our_own_history(fake)))
    messages = saving.loads(text, allowed_objects="messages")
    langchain.go_on(messages)
    assert_last_request_is_whole(fake)
    ask(fake, [*langchain.read(messages), ec.Message.user("And tomorrow?")])
    assert_last_request_is_whole(fake)


def test_langchain_replies_that_name_no_writer_lose_nothing(fake):
    langchain = LangChain(fake)
    saved = langchain.run_and_save(False)
    for reply in saved[1::2]:
        reply.response_metadata = {}
    langchain.go_on(langchain.write(langchain.read(saved)))
    assert_last_request_is_whole(fake)
    history = langchain.read(saved, CLAUDE, provider="bedrock_converse")
    ask(fake, [*history, ec.Message.user("And tomorrow?")])
    assert_last_request_is_whole(fake)


def test_the_code_in_the_manual_runs():
    for kind in FRAMEWORKS:
        kind()
    exec("\n".join(python_blocks(ROOT / "docs" / "frameworks.md")), {"__name__": "__main__"})


REPLIES = {
    "gemini": ec.Message(
        "assistant",
        [ec.Reasoning("Hm", "c2ln"), ec.ToolCall("a", "chart", signature="Y2FsbA==")],
        ec.Origin("gemini", "gemini-3-pro", "google"),
    ),
    "responses": ec.Message(
        "assistant",
        [ec.Reasoning("Hm", "c2ln", {"responses": {"id": "rs_1"}}), ec.ToolCall("a", "chart")],
        ec.Origin("responses", "gpt-5", "openai"),
    ),
}


@pytest.mark.parametrize("kind", FRAMEWORKS)
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_another_vendors_state_keeps_its_issuer_and_never_reaches_claude(kind, reply):
    result = ec.Message.user(ec.ToolResult("a", "Drawn"))
    history = kind().read(kind().write([ec.Message.user("Hi"), reply, result]))
    assert history[1].content == reply.content
    assert replace(history[1].origin, server=None) == reply.origin
    body = ec.replay(history, "converse", CLAUDE, tools=[TOOL]).json()
    assert b"c2ln" not in body and b"Y2FsbA==" not in body


def test_state_from_an_unknown_provider_goes_back_only_to_it():
    framework = PydanticAi()
    kinds = framework.package
    thought = kinds.ThinkingPart("Hm", signature="c2ln", provider_name="acme")
    reply = kinds.ModelResponse(
        [thought, kinds.TextPart("Hi")], model_name="x", provider_name="acme"
    )
    history = framework.read([kinds.ModelRequest.user_text_prompt("Hi"), reply])
    assert b"c2ln" not in ec.replay([*history, QUESTION], "converse", CLAUDE).json()
    assert framework.write(history)[1] == reply


def test_langchain_reads_the_anthropic_apis_own_content():
    content = [
        {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": REDACTED.decode()},
    ]
    reply = require("langchain_core.messages").AIMessage(
        content,
        invalid_tool_calls=[{"id": "a", "name": "chart", "args": '{"a', "error": None}],
        response_metadata={"model_provider": "anthropic", "model_name": "claude-opus-5"},
    )
    langchain = LangChain()
    [message] = langchain.read([reply])
    assert message.origin == ec.Origin("anthropic", "claude-opus-5", "anthropic")
    assert message.content == (
        ec.Reasoning("Hm", "c2ln"),
        ec.RedactedReasoning(REDACTED),
        ec.ToolCall("a", "chart", '{"a', runnable=False),
    )
    assert langchain.read(langchain.write([message]))[0].content == message.content


@pytest.mark.parametrize("kind", [LangChain, PydanticAi])
def test_system_text_errors_data_and_addresses_cross(kind):
    history = [
        ec.Message.system("Be brief."),
        ec.Message.user("Hi", ec.Media("image", "png", name="a", reference="s3://b/a.png")),
        ec.Message.assistant(ec.ToolCall("a", "chart"), ec.ToolCall("b", "chart")),
        ec.Message.user(ec.ToolResult("a", "No such city", is_error=True)),
        ec.Message.user(ec.ToolResult("b", ec.Json({"degrees": [1, None]}))),
    ]
    returned = kind().read(kind().write(history))
    assert [(m.role, m.content) for m in returned] == [(m.role, m.content) for m in history]


def test_a_part_with_no_type_here_is_kept_and_replay_names_it():
    framework = PydanticAi()
    kinds = framework.package
    request = kinds.ModelRequest([kinds.UserPromptPart(["Hi", kinds.UploadedFile("f1", "openai")])])
    history = framework.read([request])
    assert "foreign-content" in {r.rule for r in ec.replay(history, "converse", CLAUDE).repairs}
    assert framework.write(history)[0].parts[0].content[1].file_id == "f1"


@pytest.mark.parametrize("kind", FRAMEWORKS)
@pytest.mark.parametrize(
    ("entry", "named"),
    [
        (ec.Checkpoint("So far", 1), "Checkpoint"),
        (ec.Message.assistant(ec.Native("anthropic", {"type": "future"})), "future"),
        (ec.Message.user(ec.Text("Hi", extra={"anthropic": {"odd": 1}})), "odd"),
        (ec.Message.user(ec.Text("Hi", extra={"converse": {"$unmapped": [{}]}})), "unknown parts"),
        (ec.Message("user", "Hi", extra={"anthropic": {"odd": 1}}), "odd"),
        (ec.Message.assistant(ec.Text("Hi", [ec.Citation("web")])), "citation"),
        (ec.Message.assistant(ec.ToolCall("a", "chart", runnable=False)), "must not run"),
    ],
)
def test_what_has_no_form_raises(kind, entry, named):
    with pytest.raises(ec.ReplayError, match=f"entry 1: .*{named}"):
        kind().write([QUESTION, entry])


@pytest.mark.parametrize("kind", [LangChain, PydanticAi])
def test_a_signature_that_the_framework_would_drop_raises(kind):
    with pytest.raises(ec.ReplayError, match="issuer"):
        kind().write([ec.Message.assistant(ec.Reasoning("Hm", "c2ln"))])


def test_a_cut_reply_never_looks_whole():
    cut = ec.Message("assistant", ec.ToolCall("a", "chart", "{}", False), complete=False)
    [returned] = PydanticAi().read(PydanticAi().write([cut]))
    assert (returned.complete, returned.content) == (False, cut.content)
    for kind in (Strands, LangChain):
        with pytest.raises(ec.ReplayError, match="cut"):
            kind().write([cut])


@pytest.mark.parametrize("kind", FRAMEWORKS)
@pytest.mark.parametrize(
    "messages", ["text", [None], [{"role": "user", "content": [1]}], [QUESTION]]
)
def test_what_is_not_the_frameworks_history_is_refused(kind, messages):
    with pytest.raises(ec.ProtocolError, match="messages"):
        kind().read(messages)
