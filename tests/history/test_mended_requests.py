"""Histories that services are known to refuse, or that lost content, unless replay mends them."""

import pytest

import eventcodec as ec
from eventcodec._repairs import cache
from tests.history.support import (
    BINDING,
    CLAUDE,
    NOVA,
    asst,
    call,
    result,
    rules,
    sent,
    signatures,
    sketch,
    think,
    user,
)

GO = user("go")
both_apis = pytest.mark.parametrize("api", ["converse", "anthropic"])


def anthropic(**fields):
    return {"anthropic": fields}


def imported(*messages):
    return ec.parse_messages(messages, "anthropic", CLAUDE)


@both_apis
def test_the_pieces_of_one_reply_are_joined(api):
    made = sent([GO, asst(call("a")), asst(call("b")), user(result("a"), result("b"))], api)
    assert sketch(made)[1:] == [
        ("assistant", "call(a)", "call(b)"),
        ("user", "result(a)", "result(b)"),
    ]
    assert [(repair.rule, repair.lossy) for repair in made.repairs] == [("merged-turns", False)]


@pytest.mark.parametrize("answered", [{"usage": ec.Usage(1)}, {"stop_reason": "tool_use"}])
def test_a_reply_that_answered_a_request_is_no_piece(answered):
    first = [GO, asst(call("a"))]
    later = sent([*first, asst(call("b"), **answered), user(result("a"), result("b"))])
    assert later.messages[:3] == sent(first).messages


@both_apis
def test_fields_beside_a_messages_content_are_reported(api):
    history = imported(
        {"role": "user", "content": "go", "tracking_id": "t"},
        {"role": "assistant", "content": "ok", "tool_calls": [{"id": "a"}], "id": "msg_1"},
    )
    made = sent([*history, GO], api)
    assert rules(made) == [("message-fields", 0), ("message-fields", 1)]
    assert "'tool_calls'" in made.repairs[1].reason
    assert made.repairs[1].lossy


@pytest.mark.parametrize("model", ["z-ai/glm-4.7", "openai/gpt-5", "o3", "ft:gpt-5:org::x1"])
def test_a_routed_models_signature_is_withheld_from_claude(model):
    reply = ec.Message("assistant", [think("x", "s"), "y"], ec.Origin("anthropic", model))
    assert signatures(sent([GO, reply, GO], "anthropic", "claude-opus-5")) == []
    assert signatures(ec.replay([GO, reply, GO], "anthropic", model)) == ["s"]


@pytest.mark.parametrize(
    "model", ["anthropic/claude-opus-5.5", "publishers/anthropic/models/claude-opus-5-5@20261001"]
)
def test_a_routed_claude_has_claudes_facts(model):
    assert ec.facts_for(model, "anthropic") == ec.facts_for("claude-opus-5-5", "anthropic")


def test_results_repeat_their_calls_toolset():
    calls = [call(each, extra=anthropic(toolset_name="browser")) for each in "ab"]
    made = sent([GO, asst(*calls, call("c")), user(result("a"), result("c"))], "anthropic")
    named = {each["tool_use_id"]: each.get("toolset_name") for each in made.messages[2]["content"]}
    assert named == {"a": "browser", "b": "browser", "c": None}


def test_a_running_call_takes_its_later_result():
    def use(id, name):
        block = {"type": "tool_use", "id": id, "name": name, "input": {}}
        return {"role": "assistant", "content": [block]}

    def answer(id, **status):
        content = [{"type": "text", "text": "x"}]
        return {"type": "tool_result", "tool_use_id": id, "content": content, **status}

    messages = [
        {"role": "user", "content": [{"type": "text", "text": "go"}]},
        use("a", "lookup"),
        {"role": "user", "content": [answer("a", status="running")]},
        use("w", "wait"),
        {"role": "user", "content": [answer("w"), answer("a", status="failed")]},
    ]
    history = imported(*messages)
    made = ec.replay(history, "anthropic", CLAUDE)
    assert (made.messages, made.repairs) == (messages, [])
    assert history[-1].content[1].is_error
    assert sketch(sent(history))[-1] == ("user", "result(w)", "Error from tool call a:\nx")


def test_anthropic_takes_longer_tool_names():
    history = [GO, asst(call("a", name="n" * 72), call("b", name="n" * 130))]
    names = [each["name"] for each in sent(history, "anthropic").messages[1]["content"]]
    assert names == ["n" * 72, "n" * 128]


@both_apis
@pytest.mark.parametrize("reason", ["refusal", "schema_enforcement_failed"])
def test_a_disowned_reply_is_withheld(api, reason):
    made = sent([GO, asst(think("x", "s"), "No", stop_reason=reason), user("again")], api)
    assert sketch(made) == [("user", "go", "again")]
    assert (made.repairs[0].rule, made.repairs[0].lossy) == ("failed-reply", True)


TOKEN = anthropic(stop_details={"resumption": {"type": "available", "token": "t"}})


@pytest.mark.parametrize("blocks", [["so "], ["so", think("x", "s")]])
@pytest.mark.parametrize(
    "ending", [{"stop_reason": "pause_turn"}, {"stop_reason": "max_tokens", "extra": TOKEN}]
)
def test_a_reply_that_the_service_will_resume_is_sent_as_it_is(blocks, ending):
    history = [GO, asst(*blocks, api="anthropic", model=BINDING, **ending)]
    made = ec.replay(history, "anthropic", BINDING)
    assert (len(made.messages), made.repairs) == (2, [])
    assert sketch(sent(history, model=BINDING))[-1] == ("user", "(continue)")


@both_apis
def test_calls_end_the_message_for_models_that_insist(api):
    history = [GO, asst("one", call("a"), "two", model="kimi-k2"), user(result("a"))]
    assert sketch(sent(history, api, "claude-opus-4-8"))[1][1:] == ("one", "two", "call(a)")
    assert sketch(sent(history, api))[1][1:] == ("one", "call(a)", "two")


@both_apis
def test_text_stays_after_a_call_that_signed_reasoning_follows(api):
    reply = asst(call("a"), "two", think("x", "s"), model="claude-opus-5-5", api=api)
    made = sent([GO, reply, user(result("a"))], api, "claude-opus-5-5")
    assert (sketch(made)[1][1:], made.repairs) == (("call(a)", "two", "think(x,s)"), [])


@pytest.mark.parametrize("model", ["kimi-k2.5", "deepseek-v4"])
def test_reasoning_that_a_model_requires_is_sent_by_default(model):
    def reply(*blocks, writer=model):
        history = [GO, asst(*blocks, model=writer, api="anthropic"), user(result("a"))]
        return sent(history, "anthropic", model).messages[1]["content"][0]

    assert reply(think("x"), call("a")) == {"type": "thinking", "thinking": "x", "signature": ""}
    empty = {"type": "thinking", "thinking": "", "signature": ""}
    assert reply(call("a")) == reply(think("x", "s"), call("a"), writer=CLAUDE) == empty


def test_nothing_refers_to_a_block_that_is_withheld():
    code = call("srv", name="code_execution", server=True, extra=anthropic(type="server_tool_use"))
    inner = call("a", extra=anthropic(caller={"type": "code_execution_20260120", "tool_id": "srv"}))
    history = [GO, asst(code, inner, api="anthropic"), user(result("a"))]
    assert b"caller" in sent(history, "anthropic").json()
    assert b"srv" not in sent([*history, user("never mind")], "anthropic").json()
    addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "lookup"}}
    history = [GO, ec.Message.system("now", ec.Native("anthropic", addition))]
    assert b"tool_addition" not in sent(history, "anthropic", BINDING, has_tools=False).json()


@pytest.mark.parametrize(
    "block",
    [
        {"type": "input_json_delta", "partial_json": "{}"},
        {"type": "incomplete_text", "text": "a"},
        {"type": "compaction", "content": "", "signature": "s"},
    ],
)
def test_an_imported_fragment_is_withheld(block):
    history = imported({"role": "assistant", "content": [block, {"type": "text", "text": "ok"}]})
    made = sent([GO, *history, GO], "anthropic")
    assert (sketch(made)[1], rules(made)) == (("assistant", "ok"), [("unknown-content", 1)])


@both_apis
def test_a_native_block_obeys_the_rules_of_its_type(api):
    blocks = [
        ec.Native("anthropic", {"type": "thinking", "thinking": "unsigned"}),
        ec.Native("anthropic", {"type": "text", "text": " "}),
        ec.Native("anthropic", {"type": "tool_use"}),
        ec.Native("converse", {"toolUse": {"toolUseId": "a", "name": "lookup", "input": {}}}),
    ]
    assert sketch(sent([GO, asst(*blocks)], api))[1:] == [
        ("assistant", "call(a)"),
        ("user", "error(a)"),
    ]


@both_apis
def test_bound_thinking_after_blank_text_is_withheld(api):
    def history(model):
        reply = asst(think("a", "s1"), "", think("b", "s2"), "x", model=model, api=api)
        return [GO, reply, GO, asst(think("c", "s3"), "y", model=model, api=api), GO]

    # The last reply answered a request that already lacked the second block.
    assert signatures(sent(history(BINDING), api, BINDING)) == ["s1", "s3"]
    assert signatures(sent(history(CLAUDE), api)) == ["s1", "s2", "s3"]


@both_apis
def test_a_signature_on_any_block_follows_one_rule(api):
    blocks = ec.Text("", signature="s"), ec.Text("x", signature="t"), call("a", signature="u")
    made = sent([GO, asst(*blocks, model="gemini-3-pro"), user(result("a"))], api)
    assert sketch(made)[1] == ("assistant", "x", "call(a)")
    assert [repair.rule for repair in made.repairs].count("foreign-reasoning") == 3


# Media

PNG = b"\x89PNG\r\n\x1a\n"
PDF = ec.Media("document", "pdf", b"%PDF-1.7", "report")
IMAGE = ec.Media("image", "png", PNG)


def media_in(request):
    messages = ec.parse_messages(request.messages, request.api, None)
    return [block for each in messages for block in each.content if isinstance(block, ec.Media)]


@both_apis
@pytest.mark.parametrize(
    "given",
    [
        ec.Media("image", "image/png", PNG),
        ec.Media("image", "IMAGE/PNG; q=1", PNG),
        ec.Media("image", data=PNG),
        ec.Media("image", reference="data:image/png;base64,iVBORw0KGgo="),
        ec.Media("image", reference="data:;base64,iVBORw0KGgo"),
        ec.Media("document", "image/png", PNG),
        ec.Media.from_bytes(PNG),
    ],
)
def test_an_image_is_sent_however_it_is_labelled(api, given):
    made = sent([user("see", given)], api)
    assert (media_in(made), made.repairs) == ([IMAGE], [])


@both_apis
def test_bytes_outrank_their_label(api):
    source = {"type": "base64", "media_type": "image/jpg", "data": "iVBORw0KGgo="}
    odd = imported({"role": "user", "content": [{"type": "image", "source": source}]})
    for history in ([user(ec.Media("image", "jpeg", PNG))], odd):
        made = sent(history, api)
        assert (media_in(made), rules(made)) == ([IMAGE], [("media-format", 0)])
    labelled = ec.Media("document", "application/pdf", PDF.data, "report")
    assert media_in(sent([user("see", labelled)], api)) == [PDF]


@pytest.mark.parametrize(
    ("data", "name", "kind", "format"),
    [
        (PNG, "photo.jpg", "image", "png"),
        (b"\xff\xd8\xff\xe0", None, "image", "jpeg"),
        (b"RIFF\0\0\0\0WEBP", None, "image", "webp"),
        (b"%PDF-1.4", None, "document", "pdf"),
        (b"PK\3\4 word/document.xml", None, "document", "docx"),
        (b"a,b\n", "Table.CSV", "document", "csv"),
        ("é".encode(), None, "document", "txt"),
        (b"\0\0\0\x18ftypisom", None, "video", "mp4"),
        (b"\0\1", "clip.wmv", "video", "wmv"),
    ],
)
def test_media_from_bytes(data, name, kind, format):
    assert ec.Media.from_bytes(data, name) == ec.Media(kind, format, data, name)


@pytest.mark.parametrize("data", [b"", "text", b"\0\xff"])
def test_bytes_that_are_no_medium_are_refused(data):
    with pytest.raises(ec.ArgumentError, match="bytes"):
        ec.Media.from_bytes(data)


@pytest.mark.parametrize(
    ("api", "model", "medium", "is_error"),
    [
        ("anthropic", CLAUDE, IMAGE, True),
        ("converse", CLAUDE, IMAGE, True),
        ("converse", "us.openai.gpt-5.6", IMAGE, False),
        ("converse", "moonshotai.kimi-k2.5", IMAGE, False),
        ("converse", "qwen.qwen3-vl-235b-a22b", IMAGE, False),
        ("converse", "us.mistral.pixtral-large-2502-v1:0", IMAGE, False),
        ("converse", NOVA, PDF, False),
        ("converse", NOVA, ec.Media("audio", "mp3", b"x"), False),
        ("converse", NOVA, ec.Media("video", "mp4", reference="s3://b/v"), False),
    ],
)
def test_media_that_a_result_cannot_hold_follows_it(api, model, medium, is_error):
    answers = result("abcdefghi", [medium], is_error=is_error), result("bcdefghij")
    made = sent([GO, asst(call("abcdefghi"), call("bcdefghij")), user(*answers)], api, model)
    assert media_in(made) == [medium]
    assert not any(repair.lossy for repair in made.repairs)


def test_nova_takes_an_image_from_s3_inside_a_result():
    image = ec.Media("image", "png", reference="s3://bucket/a.png")
    assert sent([GO, asst(call("a")), user(result("a", [image]))], model=NOVA).repairs == []


URL = ec.Media("image", reference="https://example.com/a.png")


@pytest.mark.parametrize(
    ("api", "model", "medium"),
    [
        ("converse", CLAUDE, ec.Media("image", "png", reference="s3://bucket/a.png")),
        ("invoke", CLAUDE, URL),
        ("anthropic", CLAUDE, URL),
        ("converse", "us.openai.gpt-5.6", PDF),
    ],
)
def test_media_that_the_target_cannot_get_is_a_lossy_note(api, model, medium):
    made = ec.replay([user("see", medium)], api, model)
    assert sketch(made) == [("user", "see", f"({medium.kind} omitted)")]
    assert [repair.lossy for repair in made.repairs] == [True]


def test_a_url_is_never_put_in_a_body_for_invoke():
    made = ec.replay([user(URL)], "anthropic", "claude-opus-5")
    assert made.repairs == []
    with pytest.raises(ec.ArgumentError, match="replay to 'invoke'"):
        made.json(invoke=True)


def test_a_plain_document_becomes_text_for_a_model_that_takes_none():
    made = sent([user(ec.Media.from_bytes(b"a,b", "t.csv"))], model="us.openai.gpt-5.6")
    assert sketch(made) == [("user", "Document t.csv:\na,b")]
    assert not made.repairs[0].lossy


def documents(*given, **target):
    return media_in(sent([user("see", *given)], **target))


def test_a_text_document_is_bytes_unless_it_can_be_cited():
    [plain] = documents(ec.Media("document", name="a", text=("é", "x")))
    assert (plain.format, plain.data) == ("txt", "éx".encode())
    [cited] = documents(ec.Media("document", "txt", b"words", "a", citable=True))
    assert (cited.text, cited.citable) == ("words", True)


@both_apis
def test_the_first_document_decides_on_citations(api):
    on, off = (ec.Media("document", "pdf", PDF.data, str(c), citable=c) for c in (True, None))
    assert [each.citable for each in documents(on, off, api=api)] == [True, True]
    assert [each.citable for each in documents(off, on, api=api)] == [None, None]


def test_citations_are_off_where_they_cannot_work():
    inline = ec.Media("document", "pdf", PDF.data, "a", citable=True)
    assert documents(inline, model=NOVA)[0].citable is None
    stored = ec.Media("document", "pdf", name="a", reference="s3://b/a", citable=True)
    assert documents(stored, model=None)[0].citable is None


def test_writer_gets_results_by_themselves():
    made = sent([GO, asst(call("a")), user(result("a"), "go")], model="us.writer.palmyra-x5-v1:0")
    assert [turn[0] for turn in sketch(made)[2:]] == ["user", "assistant", "user"]


def test_a_reset_replaces_earlier_media_and_the_reasoning_bound_to_it():
    def reply(signature):
        return asst(think("", signature), "ok", model=BINDING)

    before = [GO, reply("s1"), user("see", IMAGE), reply("s2")]
    history = [*before, ec.ResetMedia(), user(PDF, "and"), reply("s3"), GO]
    made = sent(history, model=BINDING)
    assert (media_in(made), signatures(made)) == ([PDF], ["s1", "s3"])
    assert rules(made) == [("reset-media", 2), ("stale-reasoning", 3)]
    assert signatures(sent(history)) == ["s1", "s2", "s3"]
    assert media_in(sent([*before, ec.ResetMedia(since=3), GO])) == [IMAGE]


# Caching

POINT = ec.Native("converse", {"cachePoint": {"type": "default"}})


def test_nova_gets_cache_points_only_after_text_and_with_no_lifetime():
    history = [user("go", IMAGE), asst(call("a")), user(result("a"))]
    made = ec.replay(history, "converse", NOVA, cache="1h", tools=[ec.Tool("lookup")])
    assert sketch(made)[0] == ("user", "go", "cachePoint", "image()")
    assert made.json().count(b'{"cachePoint":{"type":"default"}}') == 1
    assert made.json().count(b"cachePoint") == 1
    stored = ec.Native("converse", {"cachePoint": {"type": "default", "ttl": "1h"}})
    assert sent([user("go", stored)], model=NOVA).messages[0]["content"][1] == POINT.data


def test_a_cache_point_that_cannot_follow_a_document_is_kept_before_it():
    made = sent([user("read", ec.Media("document", "txt", b"words", "a"), "\n", POINT)])
    assert sketch(made) == [("user", "read", "cachePoint", "document(a)")]


def test_converse_cites_a_results_document_from_after_the_results():
    cited = ec.Media("document", "pdf", b"%PDF", "a", citable=True)
    plain = ec.Media("document", "pdf", b"%PDF", "b")
    made = sent([user("see", cited), asst(call("a")), user(result("a", [plain]))])
    assert ("moved-media", 2) in rules(made)
    assert made.messages[-1]["content"][0]["document"]["citations"] == {"enabled": True}


def test_a_cited_document_without_a_format_goes_to_converse_as_text():
    made = sent([user("see", ec.Media("document", data=b"notes", name="a", citable=True))])
    assert made.messages[0]["content"][1]["document"]["source"] == {"text": "notes"}


@pytest.mark.parametrize(
    ("api", "model", "fields"),
    [
        ("anthropic", CLAUDE, {"data": "café".encode("cp1252")}),
        ("converse", CLAUDE, {"data": "café".encode("cp1252"), "citable": True}),
        ("converse", "us.openai.gpt-5.6", {"text": "notes", "context": "A draft"}),
    ],
)
def test_a_document_whose_words_do_not_all_arrive_is_lossy(api, model, fields):
    made = sent([user("see", ec.Media("document", "txt", name="a", **fields))], api, model)
    assert [(repair.rule, repair.lossy) for repair in made.repairs] == [("foreign-content", True)]


def test_a_data_address_may_use_the_url_safe_alphabet():
    made = sent([user(ec.Media("image", reference="data:image/jpeg;base64,_9j_-w"))])
    assert made.messages[0]["content"][0]["image"]["source"] == {"bytes": b"\xff\xd8\xff\xfb"}


@pytest.mark.parametrize("reference", ["", "cat.png", "photos/cat", "photos\\cat"])
def test_a_local_path_is_not_sent_as_a_file_id(reference):
    made = sent([user(ec.Media("image", reference=reference))], "anthropic", "claude-opus-5")
    assert sketch(made) == [("user", "(image omitted)")] and made.repairs[0].lossy


def test_audio_in_a_container_that_could_hold_video_stays_audio():
    made = sent([user(ec.Media("audio", data=b"\x1a\x45\xdf\xa3..webm"))], model=NOVA)
    assert made.messages[0]["content"][0]["audio"]["format"] == "webm"


def test_a_server_call_given_as_a_native_obeys_the_rules():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    blocks = [ec.Native("anthropic", search), ec.Native("anthropic", found)]
    assert sent([GO, asst(*blocks), GO], "anthropic").messages[1]["content"] == [search, found]
    assert rules(sent([GO, asst(blocks[0], "so"), GO], "anthropic")) == [("server-tool", 1)]


def test_misplaced_cache_points_search_each_medium_once(monkeypatch):
    asked, judge = [], cache._problem_after
    monkeypatch.setattr(cache, "_problem_after", lambda *each: asked.append(1) or judge(*each))
    point = ec.Native("converse", {"cachePoint": {"type": "default"}})
    sent([user("see", *[ec.Media("image", "png", b"\x89PNG"), point] * 100)], model=NOVA)
    assert len(asked) < 500


@both_apis
@pytest.mark.parametrize(
    "document",
    [
        ec.Media("document", "txt", "Café".encode("utf-8-sig")),
        ec.Media("document", "application/octet-stream", "Café".encode(), "notes.md"),
        ec.Media("document", "yaml", "Café".encode()),
        ec.Media("document", data="Café".encode()),
        ec.Media("document", reference="data:,Caf%C3%A9"),
    ],
)
def test_a_readable_document_is_sent_whatever_its_label(api, document):
    request = sent([user(document, "go")], api)
    assert "Caf" in str(request.messages) and not any(each.lossy for each in request.repairs)


@pytest.mark.parametrize(("encoding", "words"), [("utf-16", "Café"), ("cp1252", "Caf\ufffd")])
def test_a_document_as_windows_saves_it_is_read_or_reported_as_lossy(encoding, words):
    request = sent([user(ec.Media("document", "txt", "Café".encode(encoding)))], "anthropic")
    assert request.messages[0]["content"][0]["text"].endswith(words)
    assert [each.lossy for each in request.repairs] == [words != "Café"]


def test_an_address_may_have_its_scheme_in_capitals():
    image = ec.Media("image", reference="HTTPS://example.com/a.png")
    request = ec.replay([user(image)], "anthropic", "claude-opus-5")
    assert request.messages[0]["content"][0]["source"]["type"] == "url"


@pytest.mark.parametrize(
    "model",
    [
        "anthropic/claude-4.6-opus",
        "anthropic:claude-opus-4-6",
        "databricks-claude-opus-4-6",
        "claude-mythos-preview",
    ],
)
def test_other_spellings_of_a_claude_id_have_its_facts(model):
    assert (ec.vendor_of(model), ec.facts_for(model, "anthropic").prefill) == ("anthropic", False)


@both_apis
def test_a_choice_of_tool_goes_only_with_tools(api):
    request = ec.replay([GO], api, CLAUDE, has_tools=False, tool_choice="required")
    assert (request.settings, rules(request)) == ({}, [("setting", -1)])


@both_apis
def test_a_cache_point_is_no_tool(api):
    point = ec.Native("converse", {"cachePoint": {"type": "default"}})
    request = ec.replay([GO], api, CLAUDE, tools=[point])
    assert request.settings == {} and not any(each.lossy for each in request.repairs)


def test_a_set_of_stop_sequences_has_one_order():
    request = ec.replay([GO], "anthropic", CLAUDE, stop=set("edcba"))
    assert request.settings["stop_sequences"] == list("abcde")
