import copy
import json
import os
import re
import subprocess
import sys

import pytest

import eventcodec as ec
from tests.history.support import (
    BINDING,
    CLAUDE,
    GROK,
    LLAMA,
    MISTRAL,
    NOVA,
    OPAQUE,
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
CACHE_POINT = ec.Native("converse", {"cachePoint": {"type": "default"}})
SEARCH = call(
    "srvtoolu_1",
    name="web_search",
    runnable=False,
    server=True,
    extra={"anthropic": {"type": "server_tool_use"}},
)
FOUND = ec.Native(
    "anthropic", {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
)

both_apis = pytest.mark.parametrize("api", ["converse", "anthropic"])


def document(name="report", format="pdf"):
    return ec.Media("document", format, b"%PDF", name)


@both_apis
def test_a_missing_result_says_that_the_outcome_is_unknown(api):
    made = sent([GO, asst(call("a")), GO], api)
    assert sketch(made)[2] == ("user", "error(a)", "go")
    assert b"outcome is unknown" in made.json()
    assert rules(made) == [("missing-result", 1)]


@both_apis
def test_an_orphan_result_becomes_text(api):
    made = sent([GO, asst("ok"), user(result("z", "42"), "go")], api)
    assert sketch(made)[2] == ("user", "Result of tool call z:\n42", "go")


@both_apis
def test_results_are_gathered_first(api):
    made = sent([GO, asst(call("a"), call("b")), user(result("a"), "x"), user(result("b"))], api)
    assert sketch(made)[2:] == [("user", "result(a)", "result(b)", "x")]
    assert rules(made) == [("merged-turns", 3), ("results-first", 3)]


@both_apis
def test_a_second_result_becomes_text(api):
    made = sent([GO, asst(call("a")), user(result("a", "1"), result("a", "2"))], api)
    assert sketch(made)[2] == ("user", "result(a)", "Result of tool call a:\n2")


def test_a_paused_reply_goes_back_as_it_is():
    paused = asst(think("a", "s1"), SEARCH, api="anthropic", stop_reason="pause_turn")
    made = sent([GO, paused], "anthropic", "claude-opus-5")
    assert (sketch(made)[1:], made.repairs) == (
        [("assistant", "think(a,s1)", "call(srvtoolu_1)")],
        [],
    )
    resumed = asst(FOUND, think("b", "s2"), "done", api="anthropic")
    later = sent([GO, paused, resumed, GO], "anthropic", "claude-opus-5")
    assert (later.messages[:2], later.repairs) == (made.messages, [])


def test_a_server_call_that_the_user_interrupts_is_withheld():
    paused = asst("looking", SEARCH, api="anthropic", stop_reason="pause_turn")
    made = sent([GO, paused, GO], "anthropic")
    assert (sketch(made)[1], rules(made)) == (("assistant", "looking"), [("server-tool", 1)])


def test_server_work_stays_with_its_own_api_and_never_hides_reasoning():
    history = [
        GO,
        asst(think("a", "s1"), SEARCH, FOUND, think("b", "s2"), "y", api="anthropic"),
        GO,
    ]
    assert sent(history, "anthropic").repairs == []
    made = sent(history)
    assert sketch(made)[1] == ("assistant", "think(a,s1)", "...", "think(b,s2)", "y")
    assert {"server-tool", "foreign-content"} <= {rule for rule, _ in rules(made)}


def test_a_signed_compaction_block_opens_the_conversation():
    block = ec.Native("anthropic", {"type": "compaction", "content": "so far", "signature": "s"})
    history = [GO, asst("old"), GO, asst(block, api="anthropic"), user("next")]
    made = ec.replay(history, "anthropic", CLAUDE)
    assert sketch(made) == [("assistant", "compaction"), ("user", "next")]
    assert sketch(sent(history))[1] == ("assistant", "old")


@both_apis
def test_a_foreign_id_is_mapped_on_both_sides(api):
    made = sent([GO, asst(call("fn.ls:0")), user(result("fn.ls:0"))], api)
    assert sketch(made)[1:] == [
        ("assistant", "call(fn_ls_0_bc9e07293)"),
        ("user", "result(fn_ls_0_bc9e07293)"),
    ]


def test_requests_are_the_same_in_every_process():
    script = (
        "import eventcodec as ec, sys\n"
        "calls = [ec.ToolCall(i, 'a.b', extra={'x': {'p': 1, 'q': 2}}) for i in '..:']\n"
        "made = ec.replay([ec.Message.assistant(*calls)], 'anthropic', 'claude-opus-5')\n"
        "print(made.json(), made.repairs)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(outputs) == 1


@both_apis
def test_calls_with_one_id_are_paired_in_order(api):
    made = sent([GO, asst(call("a"), call("a")), user(result("a", "1"), result("a", "2"))], api)
    _, calls, results = ec.parse_messages(made.messages, api, None)
    assert len({each.id for each in calls.content}) == 2
    assert [(each.call_id, each.content[0].text) for each in results.content] == [
        (calls.content[0].id, "1"),
        (calls.content[1].id, "2"),
    ]


@pytest.mark.parametrize(
    ("name", "legal"), [("web.open", "web_open"), ("", "tool"), ("n" * 70, "n" * 64)]
)
def test_names_are_made_legal(name, legal):
    made = sent([GO, asst(call("a", name=name)), user(result("a"))])
    assert made.messages[1]["content"][0]["toolUse"]["name"] == legal


def test_mistral_gets_nine_characters():
    made = sent(
        [GO, asst(call("toolu_01AbCdEfGh")), user(result("toolu_01AbCdEfGh"))], model=MISTRAL
    )
    assert re.fullmatch("[A-Za-z0-9]{9}", made.messages[1]["content"][0]["toolUse"]["toolUseId"])


def test_an_id_that_the_target_takes_is_left_alone():
    history = [GO, asst(call("fn.ls:0")), user(result("fn.ls:0"))]
    assert sent(history, model="moonshot.kimi-k2-thinking").repairs == []


@both_apis
def test_an_emptied_message_is_dropped(api):
    assert sketch(sent([user("a"), asst(" "), user("b")], api)) == [("user", "a", "b")]


def test_empty_results_get_words_only_where_they_must():
    history = [
        GO,
        asst(call("a"), call("b")),
        user(result("a", ""), result("b", "", is_error=True)),
    ]
    contents = [each["toolResult"]["content"] for each in sent(history).messages[2]["content"]]
    assert contents == [[{"text": ""}], [{"text": "The tool reported an error."}]]
    assert "content" not in sent(history, "anthropic").messages[2]["content"][0]


def test_a_failure_is_put_in_words_for_a_model_without_status():
    history = [GO, asst(call("a")), user(result("a", "boom", is_error=True))]
    written = sent(history, model="us.writer.palmyra-x5-v1:0").messages[2]["content"][0][
        "toolResult"
    ]
    assert written == {
        "toolUseId": "a",
        "content": [{"text": "The tool reported an error."}, {"text": "boom"}],
    }


@both_apis
def test_without_tools_calls_and_results_become_text(api):
    history = [GO, asst(think("x", "s"), call("a", '{"q":1}')), user(result("a", "42"))]
    assert sketch(sent(history, api, has_tools=False))[1:] == [
        ("assistant", "think(x,s)", 'Tool call a: lookup({"q":1})'),
        ("user", "Result of tool call a:\n42"),
    ]


def test_a_later_document_is_renamed():
    history = [user("a", document()), asst("ok"), user("b", document(), document("a.b  c"))]
    turns = sketch(sent(history))
    assert turns[0] == ("user", "a", "document(report)")
    assert turns[2] == ("user", "b", "document(report (2))", "document(a b c)")


def test_a_document_gets_text_and_a_turn_apart_from_results():
    made = sent([GO, asst(call("a")), user(result("a"), document())])
    assert sketch(made)[2:] == [
        ("user", "result(a)"),
        ("assistant", "(noted)"),
        ("user", "document(report)", "(see the document)"),
    ]


def test_a_cache_point_after_reasoning_is_omitted():
    made = sent([GO, asst(think("x", "s"), CACHE_POINT, "y", CACHE_POINT), GO])
    assert sketch(made)[1] == ("assistant", "think(x,s)", "y", "cachePoint")


def test_only_four_cache_points_are_sent():
    made = sent([user("a", CACHE_POINT), asst("b")] * 6)
    assert (made.json().count(b"cachePoint"), rules(made)) == (
        4,
        [("cache-point", 8), ("cache-point", 10)],
    )


def test_the_cache_option_marks_the_system_prompt_and_the_last_two_user_turns():
    history = [
        ec.Message.system("rules"),
        user("a", CACHE_POINT),
        asst("b"),
        user("c"),
        asst("d"),
        GO,
    ]
    made = sent(history, cache="1h")
    point = {"cachePoint": {"type": "default", "ttl": "1h"}}
    assert made.system == [{"text": "rules"}, point]
    assert [point in turn["content"] for turn in made.messages] == [False, False, True, False, True]
    made = sent(history, "anthropic", cache=True)
    assert made.messages[-1]["content"][0]["cache_control"] == {"type": "ephemeral"}
    assert made.json().count(b"cache_control") == 3
    assert b"cachePoint" not in sent(history, model=LLAMA, cache=True).json()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1, 2], "[1,2]"),
        ({"": 1}, '{"":1}'),
        ({"n": float("nan")}, '{"n":NaN}'),
        ({"b": b"\0\xff"}, '{"b":"AP8="}'),
    ],
)
def test_json_that_converse_rejects_is_sent_as_text(value, text):
    made = sent([GO, asst(call("a")), user(result("a", [ec.Json(value)]))])
    assert made.messages[2]["content"][0]["toolResult"]["content"] == [{"text": text}]


@both_apis
def test_a_request_never_ends_in_reasoning(api):
    made = sent([GO, asst(think("x", "s"))], api)
    assert sketch(made)[1:] == [("assistant", "think(x,s)"), ("user", "(continue)")]


def test_llama_gets_results_by_themselves():
    made = sent([GO, asst(call("a")), user(result("a"), "go")], model=LLAMA)
    assert sketch(made)[2:] == [("user", "result(a)"), ("assistant", "(noted)"), ("user", "go")]


def test_a_prefill_stays_only_for_models_that_take_one():
    assert sent([GO, asst("{")]).repairs == []
    assert sketch(sent([GO, asst("{")], model=BINDING))[-1] == ("user", "(continue)")
    assert sketch(sent([GO, asst("so ")]))[-1] == ("user", "(continue)")


def test_two_replies_with_reasoning_are_never_merged():
    made = sent([asst(think("a", "s1"), "x"), asst(think("b", "s2"), "y"), asst("z"), GO])
    assert sketch(made) == [
        ("user", "(continue)"),
        ("assistant", "think(a,s1)", "x"),
        ("user", "(continue)"),
        ("assistant", "think(b,s2)", "y", "z"),
        ("user", "go"),
    ]


@both_apis
def test_a_later_system_message_stays_one_only_where_the_model_allows(api):
    history = [ec.Message.system("rules"), GO, asst("a"), ec.Message.system("now"), user("b")]
    made = sent(history, api)
    assert (made.system[0]["text"], sketch(made)[2]) == ("rules", ("user", "now", "b"))
    assert sketch(sent(history, api, BINDING))[2:] == [("user", "b"), ("system", "now")]


def test_redacted_state_goes_only_to_its_vendor():
    history = [
        GO,
        asst(ec.RedactedReasoning(b"rsn"), "y", model=GROK),
        GO,
        asst(think("x", "s"), "z"),
        GO,
    ]
    to_claude, to_grok = sketch(sent(history)), sketch(sent(history, model=GROK))
    assert (to_claude[1], to_claude[3]) == (("assistant", "y"), ("assistant", "think(x,s)", "z"))
    assert (to_grok[1], to_grok[3]) == (("assistant", b"rsn", "y"), ("assistant", "z"))


def test_gpt_takes_only_the_same_models_redacted_reasoning():
    history = [GO, asst(ec.RedactedReasoning(b"rsn"), "y", model="us.openai.gpt-5.6"), GO]
    assert sent(history, model="global.openai.gpt-5.6").repairs == []
    assert rules(sent(history, model="us.openai.gpt-6")) == [("foreign-reasoning", 1)]


def test_unsigned_reasoning_needs_the_opt_in_and_its_own_vendor():
    oss, r1 = "openai.gpt-oss-120b-1:0", "us.deepseek.r1-v1:0"

    def reply(writer, model, **options):
        return sent([GO, asst(think("x"), "y", model=writer), GO], model=model, **options).messages[
            1
        ]

    assert reply(oss, oss)["content"] == reply(r1, r1)["content"] == [{"text": "y"}]
    assert reply(r1, r1, unsigned_reasoning=True)["content"] == [{"text": "y"}]
    assert reply(r1, oss, unsigned_reasoning=True)["content"] == [{"text": "y"}]
    own = reply(oss, oss, unsigned_reasoning=True)["content"][0]
    assert own == {"reasoningContent": {"reasoningText": {"text": "x"}}}


def test_an_opaque_profile_keeps_its_reasoning():
    history = [GO, asst(think("x", "s"), "y", model=OPAQUE), GO]
    assert signatures(sent(history, model=OPAQUE)) == signatures(sent(history)) == ["s"]
    assert signatures(sent(history, model=OPAQUE, vendor="amazon")) == []


def test_another_vendor_on_the_anthropic_api_gets_only_its_own_signatures():
    kimi = asst(think("a", "k"), "x", model="kimi-k2", api="anthropic")
    history = [GO, kimi, GO, asst(think("b", "c"), "y"), GO]
    assert signatures(sent(history, "anthropic", "Kimi-K2")) == ["k"]
    assert signatures(sent(history, "anthropic", "claude-opus-5")) == ["c"]


@both_apis
def test_a_lone_surrogate_is_sent_as_a_replacement_character(api):
    history = [GO, asst(call("a", '{"k":"\\ud83d"}')), user(result("a", "x\ud83d"))]
    made = sent(history, api)
    assert made.json().decode().count("\ufffd") == 2
    assert rules(made) == [("lone-surrogate", 1), ("lone-surrogate", 2)]


def test_media_is_raw_for_boto3_and_encoded_once_on_the_wire():
    history = [user("see", ec.Media("image", "png", b"\0\xff"))]
    made = sent(history)
    assert made.messages[0]["content"][1] == {
        "image": {"format": "png", "source": {"bytes": b"\0\xff"}}
    }
    assert b'"bytes":"AP8="' in made.json()
    source = sent(history, "anthropic").messages[0]["content"][1]["source"]
    assert source == {"type": "base64", "media_type": "image/png", "data": "AP8="}


def test_media_with_no_form_is_reported_and_noted():
    history = [user(ec.Media("video", "mp4", reference="s3://bucket/clip.mp4"))]
    assert sent(history, model=NOVA).repairs == []
    made = sent(history, "anthropic")
    assert (sketch(made), rules(made)) == ([("user", "(video omitted)")], [("foreign-content", 0)])


def test_documents_and_their_citations_cross_both_ways():
    source = {
        "name": "policy",
        "format": "txt",
        "source": {"text": "20 days"},
        "citations": {"enabled": True},
    }
    citation = {
        "title": "policy",
        "sourceContent": [{"text": "20 days"}],
        "location": {"documentChar": {"documentIndex": 0, "start": 0, "end": 7}},
    }
    cited = {"citationsContent": {"content": [{"text": "twenty"}], "citations": [citation]}}
    messages = [
        {"role": "user", "content": [{"document": source}, {"text": "How many?"}]},
        {"role": "assistant", "content": [cited]},
    ]
    there = sent(ec.parse_messages(messages, "converse", CLAUDE), "anthropic")
    assert there.messages[1]["content"][0]["citations"] == [
        {
            "type": "char_location",
            "cited_text": "20 days",
            "document_index": 0,
            "document_title": "policy",
            "start_char_index": 0,
            "end_char_index": 7,
        }
    ]
    assert sent(ec.parse_messages(there.messages, "anthropic", CLAUDE)).messages == messages


def test_a_guarded_question_reaches_anthropic_as_text():
    guarded = ec.Native("converse", {"guardContent": {"text": {"text": "Why?"}}})
    assert sketch(sent([user(guarded)], "anthropic")) == [("user", "Why?")]


def test_a_reset_withholds_all_reasoning_before_it():
    history = [
        GO,
        asst(think("a", "s1"), "x"),
        ec.ResetReasoning(),
        GO,
        asst(think("b", "s2"), "y"),
        GO,
    ]
    made = sent(history)
    assert (signatures(made), rules(made)) == (["s2"], [("reset-reasoning", 1)])


def test_a_reply_made_while_withheld_reasoning_was_sent_is_stale():
    def history(third):
        middle = asst(ec.RedactedReasoning(b"rsn"), "b", model=GROK)
        return [
            GO,
            asst(think("", "s1"), "a"),
            GO,
            middle,
            GO,
            asst(think("", "s3"), "c", model=third),
            GO,
        ]

    assert signatures(sent(history(OPAQUE), model=BINDING)) == ["s1"]
    assert signatures(sent(history(OPAQUE), model=CLAUDE)) == ["s1", "s3"]
    assert signatures(sent(history(BINDING), model=BINDING)) == ["s1", "s3"]


def test_a_reset_from_the_middle_keeps_the_first_and_what_comes_later():
    turns = [each for n in "1234" for each in (GO, asst(think("", f"s{n}"), n, model=BINDING))]
    history = [*turns[:6], ec.ResetReasoning(since=3), *turns[6:], GO]
    assert signatures(sent(history, model=BINDING)) == ["s1", "s4"]


def test_facts_can_be_overridden():
    history = [GO, asst(think("x", "s"), "y"), GO]
    assert signatures(sent(history, facts={"signed_reasoning": False})) == []
    with pytest.raises(ec.ArgumentError, match="no_such_fact"):
        ec.replay(history, "converse", CLAUDE, facts={"no_such_fact": True})


@pytest.mark.parametrize(
    ("model", "prefill", "system", "binds"),
    [
        ("claude-3-7-sonnet-20250219", True, False, False),
        ("claude-sonnet-4-20250514", True, False, False),
        ("eu.anthropic.claude-opus-4-6-v1", False, False, False),
        ("claude-opus-4-8", False, True, False),
        ("claude-sonnet-5", False, False, False),
        ("claude-fable-5", False, True, False),
        ("claude-fable-5-1", False, True, True),
        (
            "arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-haiku-5-5",
            False,
            True,
            True,
        ),
        (OPAQUE, True, False, False),
    ],
)
def test_claude_versions_are_read_from_any_spelling(model, prefill, system, binds):
    facts = ec.facts_for(model, "converse")
    assert (facts.prefill, facts.system_messages, facts.binds_prefix) == (prefill, system, binds)


def test_http_bodies():
    history = [ec.Message.system("rules"), GO]
    made = ec.replay(history, "anthropic", "claude-opus-5")
    common = {"max_tokens": 9, "system": made.system, "messages": made.messages}
    direct = json.loads(made.json(max_tokens=9, stream=True))
    assert direct == {"model": "claude-opus-5", "stream": True, **common}
    invoked = json.loads(made.json(invoke=True, max_tokens=9, stream=True))
    assert invoked == {"anthropic_version": "bedrock-2023-05-31", **common}
    assert list(json.loads(ec.replay([GO], "converse", CLAUDE).json(modelId="x"))) == ["messages"]
    with pytest.raises(ec.ArgumentError, match="system comes from the history"):
        made.json(system="other")


@both_apis
def test_changing_a_request_leaves_the_history_alone(api):
    value = ec.Json({"rows": [1]})
    history = [
        user("a", CACHE_POINT),
        asst(SEARCH, FOUND, call("a"), api="anthropic"),
        user(result("a", [value])),
    ]
    before = copy.deepcopy(history)

    def wreck(part):
        if isinstance(part, dict | list):
            for item in list(part.values() if isinstance(part, dict) else part):
                wreck(item)
            part.clear()

    wreck(ec.replay(history, api, CLAUDE).messages)
    assert history == before


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([], "no user or assistant content"),
        ([ec.Message.system("rules"), user(" ")], "no user or assistant content"),
        ([{"role": "user"}], "parse_messages"),
        (GO, "list of entries"),
        ([GO, ec.Checkpoint("s", 2)], "past its own position"),
        ([user(ec.Json({"x": object()}))], "entry 0: a Json block has no JSON form"),
    ],
)
def test_a_history_that_cannot_be_a_request_says_why(history, cause):
    with pytest.raises(ec.ReplayError, match=cause):
        ec.replay(history, "converse", CLAUDE)


def test_thousands_of_calls_with_one_id_each_get_their_own():
    count = 20_000
    history = [GO, asst(*[call("a")] * count), user(*[result("a")] * count)]
    _, calls, results = ec.replay(history, "converse", CLAUDE).messages
    ids = [each["toolUse"]["toolUseId"] for each in calls["content"]]
    assert len(set(ids)) == count
    assert [each["toolResult"]["toolUseId"] for each in results["content"]] == ids


@pytest.mark.parametrize("after", [user("never mind"), user(result("a"), "also this")])
def test_an_open_server_call_survives_only_tool_results(after):
    reply = asst(SEARCH, call("a"), api="anthropic")
    assert sent([GO, reply, user(result("a"))], "anthropic").repairs == []
    assert sketch(sent([GO, reply, after], "anthropic"))[1] == ("assistant", "call(a)")


def test_cache_markers_inside_results_count_too():
    marked = ec.Text("ok", extra={"anthropic": {"cache_control": {"type": "ephemeral"}}})
    history = [GO, asst(*map(call, "abcde")), user(*[result(each, [marked]) for each in "abcde"])]
    assert sent(history, "anthropic").json().count(b"cache_control") == 4
    assert sent(history, "anthropic", cache="1h").json().count(b"cache_control") == 2


def test_a_cache_point_may_be_a_system_message_of_its_own():
    assert len(sent([ec.Message.system("a"), ec.Message.system(CACHE_POINT), GO]).system) == 2


def test_instructions_keep_their_own_members():
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "go"}]},
        {
            "role": "system",
            "content": [{"type": "text", "text": "once"}],
            "clear_at": "next_user_message",
        },
        {"role": "system", "content": [], "output_config": {"effort": "low"}},
    ]
    made = ec.replay(ec.parse_messages(messages, "anthropic"), "anthropic", "claude-opus-5-6")
    assert (made.messages, made.repairs) == (messages, [])


def test_a_signature_does_not_cross_apis_after_content_that_they_show_differently():
    def crossed(attachment, model):
        reply = asst(think("", "s"), "y", model=model, api="anthropic")
        return signatures(sent([user("q", attachment), reply, GO], model=model))

    assert crossed(document("report.pdf"), BINDING) == []
    assert crossed(document("report.pdf"), CLAUDE) == ["s"]
    assert crossed(ec.Media("image", "png", b"png"), BINDING) == ["s"]


def test_reasoning_made_after_the_tools_went_and_a_reset_is_kept():
    with_tools = [GO, asst(think("", "old"), call("a"), model=BINDING), user(result("a"))]
    history = [*with_tools, ec.ResetReasoning(), asst(think("", "new"), "y", model=BINDING), GO]
    assert signatures(sent(with_tools, model=BINDING, has_tools=False)) == []
    assert signatures(sent(history, model=BINDING, has_tools=False)) == ["new"]


def test_an_origin_made_by_hand_still_names_its_vendor():
    def kept(origin):
        return signatures(sent([GO, ec.Message("assistant", [think("", "s"), "y"], origin), GO]))

    assert (kept(ec.Origin("converse", GROK)), kept(ec.Origin(vendor="Anthropic"))) == ([], ["s"])


@both_apis
def test_subclasses_of_str_replay_as_text(api):
    class Markup(str):
        pass

    history = [user(Markup("go")), asst(call(Markup("a"), Markup('{"q":1}'))), user(result("a"))]
    plain = [GO, asst(call("a", '{"q":1}')), user(result("a"))]
    assert ec.replay(history, api, CLAUDE).json() == ec.replay(plain, api, CLAUDE).json()
