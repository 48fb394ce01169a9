"""Each test gives a request that breaks one rule, and its nearest neighbour that does not."""

from base64 import b64encode

import pytest

from tests.testing.bodies import (
    ANSWER,
    CACHE,
    CLAUDE,
    HOUR_CACHE,
    IMAGE,
    LLAMA,
    NEW_CLAUDE,
    NOVA,
    OPAQUE,
    THINKING,
    USE,
    Q,
    asst,
    call,
    document,
    result,
    system,
    user,
    verdict,
)

SPEC = {"name": "f", "inputSchema": {"json": {"type": "object"}}}
TOOL = {"name": "f", "input_schema": {"type": "object"}}
WAIT = {"type": "wait_20261101", "name": "wait"}
SERVER_USE = {**USE, "type": "server_tool_use", "id": "s", "name": "code_execution"}
SERVER_ANSWER = {"type": "code_execution_tool_result", "tool_use_id": "s"}
S3 = {"s3Location": {"uri": "s3://bucket/key"}}
PNG = b64encode(b"\x89PNG\r\n\x1a\n....").decode()
NOVA_2, GPT = "us.amazon.nova-2-lite-v1:0", "us.openai.gpt-5.6-sol"
KIMI, QWEN = "moonshotai.kimi-k2.5", "qwen.qwen3-vl-235b-a22b"
PIXTRAL = "us.mistral.pixtral-large-2502-v1:0"


def converse(*messages, model=CLAUDE, tools=({"toolSpec": SPEC},), choice=None, **fields):
    config = {"tools": list(tools), "toolChoice": choice}
    return verdict("converse", model, messages, toolConfig=config, **fields) or "accepted"


def anthropic(*messages, model=CLAUDE, api="anthropic", tools=(TOOL,), **fields):
    return verdict(api, model, messages, tools=list(tools), **fields) or "accepted"


def answered(*content, **fields):
    return Q, asst(call()), user(result(content=content, **fields))


def picture(format="png", source=None):
    return {"image": {"format": format, "source": source or {"bytes": PNG}}}


def block(kind, **source):
    return {"type": kind, "source": source}


def base64_image(media_type, data=PNG):
    return block("image", type="base64", media_type=media_type, data=data)


def test_a_result_echoes_the_toolset_of_its_call():
    member = asst({**USE, "toolset_name": "browser"})
    assert "this one carries no toolset_name" in anthropic(Q, member, user(ANSWER))
    assert "carries 'other'" in anthropic(Q, member, user({**ANSWER, "toolset_name": "other"}))
    assert anthropic(Q, member, user({**ANSWER, "toolset_name": "browser"})) == "accepted"


def test_a_running_result_keeps_its_call_open_until_one_ends_it():
    def loop(first, *later):
        wait = asst({**USE, "id": "w", "name": "wait"})
        results = [{**ANSWER, "status": status, "content": "x"} for status in (first, *later)]
        last = user({**ANSWER, "tool_use_id": "w"}, *results[1:])
        return anthropic(Q, asst(USE), user(results[0]), wait, last, tools=[TOOL, WAIT])

    assert loop("running") == loop("running", "running", "failed") == "accepted"
    assert "unexpected `tool_use_id`" in loop("completed", "failed")
    assert "unexpected `tool_use_id`" in loop("running", "failed", "completed")
    assert "Input should be 'running', 'completed' or 'failed'" in loop("paused")


def test_a_running_result_needs_its_own_tool_and_the_wait_tool():
    messages = Q, asst(USE), user({**ANSWER, "status": "running"})
    assert "requires the `wait_20261101` tool" in anthropic(*messages)
    assert "tool that the request defines" in anthropic(*messages, tools=[WAIT])


def test_a_result_has_a_status_or_is_error_but_not_both():
    failed = {**ANSWER, "status": "failed", "content": "x"}
    assert "cannot be sent together" in anthropic(Q, asst(USE), user({**failed, "is_error": True}))
    assert "cannot be empty" in anthropic(Q, asst(USE), user({**failed, "content": ""}))
    assert anthropic(Q, asst(USE), user(failed)) == "accepted"


@pytest.mark.parametrize(("length", "fragment"), [(128, "accepted"), (129, "should match pattern")])
def test_a_tool_name_may_have_128_characters_on_anthropic(length, fragment):
    name = "n" * length
    assert fragment in anthropic(Q, asst({**USE, "name": name}), user(ANSWER))
    assert fragment in anthropic(Q, tools=[{**TOOL, "name": name}])
    assert "or equal to 64" in converse(Q, tools=[{"toolSpec": {**SPEC, "name": name}}])


@pytest.mark.parametrize("ending", ["text", THINKING])
def test_a_reply_that_can_be_resumed_may_be_the_last_message(ending):
    def last(*blocks, **resumption):
        fields = {"resumption": {"type": "enabled", **resumption}}
        return anthropic(Q, asst(*blocks, ending), model=NEW_CLAUDE, **fields)

    assert last(token="t") == last(SERVER_USE, SERVER_ANSWER) == "accepted"
    assert ("prefill" if ending == "text" else "final block") in last()


def test_neighbouring_assistant_messages_are_one_reply():
    other, its_answer = {**USE, "id": "b"}, {**ANSWER, "tool_use_id": "b"}
    assert anthropic(Q, asst(USE), asst(other), user(ANSWER, its_answer)) == "accepted"
    assert "immediately after: a." in anthropic(Q, asst(USE), asst(other), user(its_answer))
    assert converse(Q, asst(call()), asst(call("b")), user(result(), result("b"))) == "accepted"


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        ("claude-opus-4-7", "accepted"),
        ("claude-sonnet-4-6", "accepted"),
        ("claude-opus-4-8", "without `tool_result` blocks"),
        ("claude-sonnet-5", "without `tool_result` blocks"),
    ],
)
def test_newer_claude_models_take_no_text_after_the_calls(model, fragment):
    assert fragment in anthropic(Q, asst("one", USE, "two"), user(ANSWER), model=model)
    assert fragment in converse(Q, asst("one", call(), "two"), user(result()), model=model)
    assert anthropic(Q, asst("one", "two", USE), user(ANSWER), model=model) == "accepted"
    assert fragment in anthropic(Q, asst(THINKING, USE, "two"), user(ANSWER), model=model)
    assert anthropic(Q, asst(USE, THINKING, "two"), user(ANSWER), model=model) == "accepted"


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        ("kimi-k2.5", "reasoning_content is missing"),
        ("moonshotai/kimi-k2-thinking", "reasoning_content is missing"),
        ("deepseek-v4-pro", "must be passed back"),
        ("deepseek-chat", "accepted"),
        ("z-ai/glm-4.7", "accepted"),
    ],
)
def test_kimi_and_deepseek_need_thinking_beside_calls(model, fragment):
    bare, empty = (Q, asst(USE), user(ANSWER)), {"type": "thinking", "thinking": ""}
    assert fragment in anthropic(*bare, model=model)
    assert anthropic(*bare, model=model, thinking={"type": "disabled"}) == "accepted"
    assert anthropic(Q, asst(empty, USE), user(ANSWER), model=model) == "accepted"


def test_a_caller_is_an_earlier_server_call():
    made = {**USE, "caller": {"type": "code_execution_20260120", "tool_id": "s"}}
    assert "source tool `s` not found" in anthropic(Q, asst(made), user(ANSWER))
    assert anthropic(Q, asst(SERVER_USE, made), user(ANSWER)) == "accepted"


def test_a_server_call_is_answered_before_the_user_speaks_again():
    assert "was found without a corresponding" in anthropic(Q, asst(SERVER_USE), Q)
    assert anthropic(Q, asst(SERVER_USE, SERVER_ANSWER), Q) == "accepted"


@pytest.mark.parametrize("change", ["addition", "removal"])
def test_a_tool_change_names_a_defined_tool(change):
    named = {"type": f"tool_{change}", "tool": {"type": "tool_reference", "name": "f"}}
    inline = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": TOOL}}
    missing = "Tool reference 'f' not found in available tools"
    assert anthropic(Q, system(named), model=NEW_CLAUDE, tools=[]) == missing
    assert anthropic(Q, system(named), model=NEW_CLAUDE) == "accepted"
    assert anthropic(Q, system(inline, named), model=NEW_CLAUDE, tools=[]) == "accepted"

    for name, fragment in (("f", "accepted"), ("g", "not found in available tools")):
        named = {f"tool{change.title()}": {"tool": {"name": name}}}
        assert fragment in converse(Q, system(named), model=NEW_CLAUDE)


def test_a_result_points_only_at_defined_tools():
    found = user({**ANSWER, "content": [{"type": "tool_reference", "tool_name": "g"}]})
    assert "not found in available tools" in anthropic(Q, asst(USE), found)
    assert anthropic(Q, asst(USE), found, tools=[{**TOOL, "name": "g"}]) == "accepted"


@pytest.mark.parametrize("type", ["input_json_delta", "incomplete_text", "content_block_stop"])
def test_a_piece_of_a_stream_is_no_block(type):
    assert f"Input tag '{type}'" in anthropic(Q, asst("a", {"type": type}), Q)


def test_a_compaction_has_a_summary_or_none_but_not_an_empty_one():
    def compacted(content):
        return anthropic(Q, asst({"type": "compaction", "content": content}, "a"), Q)

    assert "compaction.content: content cannot be empty" in compacted("")
    assert compacted(None) == compacted("summary") == "accepted"


def test_an_image_is_of_the_type_that_it_states():
    assert "appears to be a image/png image" in anthropic(user(base64_image("image/jpeg")))
    assert "appears to be a image/png image" in converse(*answered(picture("jpeg")))
    assert "does not match the expected type" in converse(user(picture("jpeg")), model=NOVA)
    assert anthropic(user(base64_image("image/png"))) == converse(user(picture())) == "accepted"


def test_an_image_passes_if_its_bytes_are_unknown_or_the_model_is_claude_3():
    assert anthropic(user(base64_image("image/jpeg", "AP8="))) == "accepted"
    assert anthropic(user(base64_image("image/jpeg")), model="claude-3-5-sonnet") == "accepted"


def test_claude_takes_no_media_in_an_error_result():
    failed = {**ANSWER, "is_error": True, "content": [base64_image("image/png")]}
    assert "must be type `text`" in anthropic(Q, asst(USE), user(failed))
    assert "must be type `text`" in converse(*answered(IMAGE, status="error"))
    assert converse(*answered(IMAGE, status="error"), model=NOVA) == "accepted"


@pytest.mark.parametrize("model", [GPT, KIMI, QWEN, PIXTRAL])
def test_some_models_take_an_image_only_outside_a_result(model):
    assert "doesn't support the image field" in converse(*answered(IMAGE), model=model)
    assert converse(user("q", IMAGE), model=model) == "accepted"


@pytest.mark.parametrize(
    "model", [CLAUDE, NOVA, "us.meta.llama4-maverick-17b-instruct-v1:0", OPAQUE]
)
def test_the_others_take_an_image_in_a_result(model):
    assert converse(*answered(IMAGE), model=model) == "accepted"


def test_a_document_in_a_result_depends_on_model_and_format():
    assert "extraneous key [toolResult]" in converse(*answered(document()), model=NOVA)
    assert "the document field" in converse(*answered(document()), model=KIMI)
    assert converse(*answered(document(format="csv")), model=NOVA) == "accepted"
    assert converse(*answered(document())) == "accepted"


def test_nova_2_takes_only_images_from_s3_in_a_result():
    video = {"video": {"format": "mp4", "source": S3}}
    assert "extraneous key [toolResult]" in converse(*answered(video), model=NOVA_2)
    assert converse(*answered(picture(source=S3)), model=NOVA_2) == "accepted"


def test_claude_takes_no_video_and_nothing_from_s3():
    video = {"video": {"format": "mp4", "source": {"bytes": "AP8="}}}
    assert "doesn't support the video content block" in converse(user("q", video))
    assert "doesn't support the s3Uri field" in converse(user("q", picture(source=S3)))
    assert converse(user("q", video, picture(source=S3)), model=NOVA) == "accepted"


@pytest.mark.parametrize("kind", ["image", "document"])
@pytest.mark.parametrize(
    ("source", "fragment"),
    [
        ({"type": "url", "url": "https://example.com/a"}, "URL sources are not supported"),
        ({"type": "file", "file_id": "file_1"}, "Input tag 'file'"),
    ],
)
def test_invoke_takes_no_url_or_file(kind, source, fragment):
    assert fragment in anthropic(user(block(kind, **source)), api="invoke")
    assert anthropic(user(block(kind, **source))) == "accepted"


def test_gpt_takes_no_document_on_converse():
    assert "doesn't support the document field" in converse(user("q", document()), model=GPT)


@pytest.mark.parametrize("source", [{"text": "t"}, {"content": [{"text": "t"}]}])
def test_a_text_document_is_text_with_citations_and_bytes_without(source):
    def sent(source, cited):
        return converse(user("q", document(format="txt", source=source, cited=cited)))

    assert "keys: bytes, s3Location" in sent(source, None) == sent(source, False)
    assert "keys: text, content" in sent(None, True)
    assert sent(source, True) == sent(None, False) == "accepted"


def test_citations_are_on_for_all_documents_or_none():
    plain = block("document", type="text", media_type="text/plain", data="t")
    cited = {**plain, "citations": {"enabled": True}}
    assert "A mixture" in anthropic(user(cited), asst("a"), user(plain))
    assert "A mixture" in converse(user("q", document("a", cited=True), document("b")))
    assert anthropic(user(cited, cited)) == anthropic(user(plain, plain)) == "accepted"


def test_converse_cites_only_for_claude_and_not_from_s3_or_a_result():
    cited = document(cited=True)
    assert "doesn't support citations" in converse(user("q", cited), model=NOVA)
    assert "S3 document" in converse(user("q", document(source=S3, cited=True)), model=OPAQUE)
    assert "not supported in tool result documents" in converse(*answered(cited))
    assert converse(user("q", cited)) == "accepted"


def test_writer_takes_nothing_beside_results_but_claude_takes_even_a_document():
    start, writer = (Q, asst(call())), "us.writer.palmyra-x5-v1:0"
    assert "in the same turn" in converse(*start, user(result(), "go"), model=writer)
    assert converse(*start, user(result()), asst("a"), Q, model=writer) == "accepted"
    assert converse(*start, user(result(), "go", document())) == "accepted"


@pytest.mark.parametrize("model", [KIMI, "zai.glm-4.7"])
def test_kimi_and_glm_may_speak_first(model):
    assert converse(asst("a"), Q, model=model) == "accepted"


@pytest.mark.parametrize(
    "messages",
    [
        [Q, asst(call()), user(result(), CACHE)],
        [Q, asst(call(), CACHE), user(result())],
        [user("q", IMAGE, CACHE)],
        [user("q", document(), CACHE)],
    ],
)
def test_nova_takes_a_cache_point_only_after_text(messages):
    assert "extraneous key [cachePoint]" in converse(*messages, model=NOVA)
    assert converse(*messages) == converse(user("q", CACHE), model=NOVA) == "accepted"


def test_nova_takes_no_cache_lifetime_and_no_point_among_tools():
    tools = [{"toolSpec": SPEC}, CACHE]
    assert "Extended TTL prompt caching" in converse(user("q", HOUR_CACHE), model=NOVA)
    assert "extraneous key [cachePoint]" in converse(Q, model=NOVA, tools=tools)
    assert converse(Q, tools=tools) == "accepted"


def test_a_line_break_may_carry_a_cache_point_after_a_text_document():
    assert converse(user("q", document(format="txt"), "\n", CACHE)) == "accepted"
    assert "non-whitespace" in converse(user("q", "\n", CACHE))


def test_a_tool_is_defined_once():
    assert "must be unique" in anthropic(Q, tools=[TOOL, TOOL])
    assert "already defined at toolConfig.tools.0" in converse(Q, tools=[{"toolSpec": SPEC}] * 2)


def test_a_tool_takes_an_object_and_on_converse_has_no_empty_description():
    def spec(**fields):
        return converse(Q, tools=[{"toolSpec": {**SPEC, **fields}}])

    assert "input_schema: Field required" in anthropic(Q, tools=[{"name": "f"}])
    assert "be 'object'" in anthropic(Q, tools=[{**TOOL, "input_schema": {"type": "array"}}])
    assert "following: object" in spec(inputSchema={"json": {"type": "array"}})
    assert "greater than or equal to 1" in spec(description="")


@pytest.mark.parametrize(("name", "fragment"), [("f", "accepted"), ("g", "not found")])
def test_a_choice_names_a_defined_tool(name, fragment):
    assert fragment in anthropic(Q, tool_choice={"type": "tool", "name": name})
    assert fragment in converse(Q, choice={"tool": {"name": name}})


def test_a_choice_is_one_that_the_api_has():
    assert "Input should be" in anthropic(Q, tool_choice={"type": "required"})
    assert "while providing tools" in anthropic(Q, tools=[], tool_choice={"type": "any"})
    assert "keys: auto, any, tool" in converse(Q, choice={"none": {}})


def test_some_models_cannot_be_forced_to_call():
    def forced(model, **fields):
        return anthropic(Q, model=model, tool_choice={"type": "any"}, **fields)

    assert "not supported for this model" in forced("claude-opus-5-5")
    assert "Thinking may not be enabled" in forced(CLAUDE, thinking={"type": "enabled"})
    assert "toolChoice.any field" in converse(Q, model=LLAMA, choice={"any": {}})
    assert forced("claude-opus-5") == forced("claude-haiku-5-5") == "accepted"


@pytest.mark.parametrize(
    ("name", "converse_name", "good", "bad"),
    [
        ("max_tokens", "maxTokens", 1, -1),
        ("max_tokens", "maxTokens", 1, True),
        ("temperature", "temperature", 1, 1.5),
        ("top_p", "topP", 0.0, -0.1),
        ("stop_sequences", "stopSequences", ["x"], "x"),
    ],
)
def test_a_setting_is_within_its_range(name, converse_name, good, bad):
    assert name in anthropic(Q, **{name: bad})
    assert converse_name in converse(Q, inferenceConfig={converse_name: bad})
    assert anthropic(Q, **{name: good}) == "accepted"
    assert converse(Q, inferenceConfig={converse_name: good}) == "accepted"


def test_only_anthropic_takes_a_request_for_no_tokens():
    assert anthropic(Q, max_tokens=0) == "accepted"
    assert "greater than or equal to 1" in converse(Q, inferenceConfig={"maxTokens": 0})


def test_some_models_lack_a_setting():
    assert "`temperature` is deprecated" in anthropic(Q, model="claude-opus-4-7", temperature=0.5)
    assert "cannot both be specified" in anthropic(Q, temperature=0.5, top_p=0.5)
    assert "the topP field" in converse(Q, model=GPT, inferenceConfig={"topP": 0.5})
    assert "stopSequences field" in converse(
        Q, model=QWEN, inferenceConfig={"stopSequences": ["x"]}
    )


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        ("anthropic/claude-opus-5.5", "prefill"),
        ("anthropic/claude-4.6-sonnet", "prefill"),
        ("claude-opus-4-6@20260205", "prefill"),
        ("publishers/anthropic/models/claude-sonnet-5", "prefill"),
        ("bedrock/us.anthropic.claude-opus-4-6-v1", "prefill"),
        ("claude-mythos-preview", "prefill"),
        ("claude-opus-4@20250514", "accepted"),
        ("anthropic/claude-3.5-sonnet", "accepted"),
        ("bedrock/arn:aws:bedrock:us-east-1:1:provisioned-model/claude-opus-5", "accepted"),
    ],
)
def test_a_model_is_recognised_as_routers_and_vertex_spell_it(model, fragment):
    assert fragment in anthropic(Q, asst("a"), model=model)
