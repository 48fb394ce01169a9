import base64
import tracemalloc
import zlib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventcodec as ec
from eventcodec._history.window import Span
from tests.history.support import (
    BINDING,
    CLAUDE,
    LLAMA,
    assert_valid,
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
from tests.history.test_repairs import FOUND, SEARCH

BIG = ec.Budget(200_000, 32_000)
SMALL = ec.Budget(12_000, 2_000)
HAIKU = "us.anthropic.claude-haiku-4-5-20251001-v1:0"


PICTURE = ec.Media("image", "png", b"\x89PNG")
COMPACTION = ec.Native("anthropic", {"type": "compaction", "content": "so far", "signature": "s"})


def tokens(count):
    return "word" * count


def tool_loop(rounds, size=300, model=CLAUDE):
    history = [user("Find it.")]
    for n in range(rounds):
        history += [
            asst(think("hm", f"s{n}"), call(f"c{n}"), model=model),
            user(result(f"c{n}", tokens(size))),
        ]
    return history


def chat(rounds, size=500):
    return [
        each
        for n in range(rounds)
        for each in (user(f"q{n}"), asst(think("hm", f"s{n}"), tokens(size)))
    ]


def compacted(history, budget=SMALL, summary="so far", **options):
    return [*history, ec.plan_compaction(history, budget, **options).checkpoint(summary)]


@pytest.mark.parametrize("input_limit", [None, 200_000])
def test_headroom_is_the_same_with_and_without_an_input_limit(input_limit):
    assert ec.Budget(200_000, 32_000, input_limit).usable == 168_000
    assert ec.Budget(200_000, 32_000, input_limit, reserved=60_000).usable == 140_000
    assert ec.Budget(200_000, 32_000, input_limit, reserved=0).usable == 200_000
    assert ec.Budget.from_limits(200_000, 128_000, input_limit).usable == 168_000


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ((8_000, 8_000), "no room"),
        ((8_000, 10, None, 9_000), "no room"),
        ((8_000, -1), "max_output"),
        (("8k", 1), "context"),
    ],
)
def test_unusable_limits_say_why(limits, cause):
    with pytest.raises(ec.ArgumentError, match=cause):
        ec.Budget(*limits)


def test_size_is_the_latest_usage_plus_what_came_after():
    usage = ec.Usage(10_000, 1_000, cache_read_tokens=140_000, cache_write_tokens=9_000)
    history = [
        user("a"),
        asst("b", usage=ec.Usage(90_000, 9)),
        user("c"),
        asst(call("a"), usage=usage),
    ]
    assert BIG.size(history) == 160_000
    assert (BIG.exceeded(history, 7_999), BIG.exceeded(history, 8_000)) == (False, True)
    assert BIG.exceeded([*history, user(result("a", tokens(20_000)))])


def test_a_counter_replaces_the_estimate():
    history = [user("one two three")]
    assert ec.Budget(1_000, 10, counter=lambda text: 990).exceeded(history)
    assert not ec.Budget(1_000, 10).exceeded(history)


def test_usage_from_before_a_checkpoint_is_ignored():
    history = [*chat(4), user("last"), asst(tokens(20_000), usage=ec.Usage(170_000, 20_000))]
    assert BIG.exceeded(history)
    assert not BIG.exceeded(compacted(history, BIG))


def test_a_long_tool_loop_is_cut_between_pairs():
    history = tool_loop(40)
    assert SMALL.exceeded(history)
    history = compacted(history)
    made = sent(history)
    assert not SMALL.exceeded(history)
    assert made.repairs == []
    assert sketch(made)[0] == ("user", "Summary of the conversation so far:\n\nso far")
    assert signatures(made)[-1] == "s39"
    assert 3 <= len(made.messages) < 40


def test_the_latest_exchange_is_kept_whole_when_it_fits():
    history = [ec.Message.system("rules"), *chat(20), *tool_loop(20)]
    plan = ec.plan_compaction(history, SMALL, summariser=BIG)
    assert plan.covers == 41
    assert sent([*history, plan.checkpoint("so far")]).system == [{"text": "rules"}]


def test_a_server_call_is_never_parted_from_its_result():
    first = asst(SEARCH, call("a"), api="anthropic")
    history = [
        user(tokens(9_000)),
        first,
        user(result("a", tokens(2_000))),
        asst(FOUND, "y", api="anthropic"),
    ]
    assert ec.plan_compaction(history, SMALL).covers == 1


def test_another_claude_gets_every_signature_and_no_tools():
    plan = ec.plan_compaction(tool_loop(40), SMALL)
    request = plan.request("converse", model=HAIKU)
    assert_valid(request, has_tools=False)
    assert signatures(request) == [f"s{n}" for n in range(plan.covers // 2)]
    assert sketch(request)[-1][-1].startswith("Summarise")
    assert_valid(plan.request("converse", model=LLAMA), has_tools=False)


def test_a_summariser_that_binds_gets_signatures_only_with_the_tools():
    plan = ec.plan_compaction(chat(30), SMALL)
    assert signatures(plan.request("converse", model=BINDING)) == []
    assert signatures(plan.request("converse", model=BINDING, has_tools=True))[0] == "s0"


def test_a_smaller_summariser_works_through_the_history_in_steps():
    history, reader, seen = tool_loop(60), ec.Budget(5_000, 1_000), b""
    for step in range(10):
        plan = ec.plan_compaction(history, SMALL, summariser=reader)
        request = plan.request("converse", model=HAIKU)
        assert not reader.exceeded(ec.parse_messages(request.messages, "converse", None))
        assert step == 0 or f"summary {step - 1}".encode() in request.json()
        seen += request.json()
        history.append(plan.checkpoint(f"summary {step}"))
        if not SMALL.exceeded(history):
            break
    seen += sent(history).json()
    assert 0 < step < 9
    assert all(f'"s{n}"'.encode() in seen for n in range(60))


def work_to_compact(history, monkeypatch):
    """The estimates that the manual's loop makes, and the messages that it visits."""
    work = Counter()
    estimate, messages_at = ec.Budget.estimate, Span._messages_at

    def counted_estimate(budget, message):
        work["estimates"] += 1
        return estimate(budget, message)

    def counted_messages(span, positions):
        for placed in messages_at(span, positions):
            work["visits"] += 1
            yield placed

    with monkeypatch.context() as patch:
        patch.setattr(ec.Budget, "estimate", counted_estimate)
        patch.setattr(Span, "_messages_at", counted_messages)
        while SMALL.exceeded(history):
            plan = ec.plan_compaction(history, SMALL)
            plan.request("anthropic", model="claude-haiku-4-5")
            history.append(plan.checkpoint("so far"))
    return work


@pytest.mark.parametrize("make", [chat, tool_loop])
@pytest.mark.parametrize(
    ("first", "last"),
    [
        ([], []),
        ([], [asst("done", usage=ec.Usage(5_000_000, 1))]),
        ([], [asst("done", usage=ec.Usage(5_000_000, 1)), ec.ResetMedia(), user("and?")]),
        ([user("go"), asst(COMPACTION, api="anthropic")], [asst("done", api="anthropic")]),
    ],
)
def test_the_compaction_loop_does_linear_work(make, first, last, monkeypatch):
    short, long = (work_to_compact(first + make(n) + last, monkeypatch) for n in (500, 2_000))
    for kind in ("estimates", "visits"):
        assert 3 * short[kind] < long[kind] < 4.5 * short[kind]


def test_a_plan_gives_each_text_to_the_tokenizer_once():
    texts = []
    budget = ec.Budget(12_000, 2_000, counter=lambda text: texts.append(text) or len(text))
    ec.plan_compaction([user(tokens(n)) if n % 2 else asst(f"a{n}") for n in range(200)], budget)
    assert len(texts) == len(set(texts)) > 100


def test_a_result_too_long_for_any_request_is_shortened_for_the_summariser():
    history = [
        user("Read it."),
        asst(call("a")),
        user(result("a", "start" + tokens(50_000) + "end")),
        asst("That is too long to read whole."),
    ]
    plan = ec.plan_compaction(history, SMALL)
    request = plan.request("converse", model=HAIKU)
    assert ("shortened", 2) in rules(request)
    assert b"startword" in request.json() and b"wordend" in request.json()
    assert not SMALL.exceeded(ec.parse_messages(request.messages, "converse", None))
    assert not SMALL.exceeded([*history, plan.checkpoint("it is long")])


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([], "nothing to compact"),
        ([user("hi")], "nothing to compact"),
        ([asst(call("a", f'{{"x":"{tokens(20_000)}"}}'))], "open tool calls"),
        ([ec.Message.system(tokens(9_900)), *chat(3)], "system messages"),
    ],
)
def test_a_plan_that_cannot_make_progress_says_why(history, cause):
    with pytest.raises(ec.ReplayError, match=cause):
        ec.plan_compaction(history, SMALL)


def test_a_summary_must_be_whole():
    plan = ec.plan_compaction(chat(30), SMALL)
    assert plan.checkpoint(asst("done", stop_reason="end_turn")) == ec.Checkpoint(
        "done", plan.covers, plan.covers
    )
    for summary in (" ", asst("half", stop_reason="max_tokens"), asst("half", complete=False)):
        with pytest.raises(ec.ArgumentError):
            plan.checkpoint(summary)


def test_only_signatures_from_before_the_checkpoint_are_stale():
    history = [
        *compacted(tool_loop(40, model=BINDING)),
        asst(think("", "new"), "y", model=BINDING),
        user("on"),
    ]
    made = sent(history, model=BINDING)
    assert signatures(made) == ["new"]
    assert {rule for rule, _ in rules(made)} == {"stale-reasoning"}
    assert signatures(sent(history))[-2:] == ["s39", "new"]


def test_a_message_appended_after_planning_is_still_replayed():
    history = chat(30)
    checkpoint = ec.plan_compaction(history, SMALL).checkpoint("so far")
    assert sketch(sent([*history, user("meanwhile"), checkpoint]))[-1] == ("user", "meanwhile")


def test_citations_of_a_compacted_document_are_dropped():
    cited = ec.Text("twenty", [ec.Citation("char", "20", "policy", None, 0, 0, 2)])
    source = ec.Media("document", "txt", name="policy", text="20", citable=True)
    made = sent(
        [user(source, "Read."), asst("ok"), user("How many?"), asst(cited), ec.Checkpoint("s", 2)]
    )
    assert ("citation", 3) in rules(made)
    assert b"citations" not in made.json()


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(1, 3_000), st.booleans()), min_size=2, max_size=20
    )
)
def test_compaction_always_makes_progress_and_never_parts_a_pair(rounds):
    history = [user("go")]
    for n, (calls, size, apart) in enumerate(rounds):
        ids = [f"c{n}_{each}" for each in range(calls)]
        history.append(asst("ok", *map(call, ids)))
        answers = [result(each, tokens(size)) for each in ids] or [tokens(size)]
        history += map(user, answers) if apart else [user(*answers)]
        covers = 0
        while (size := SMALL.size(history)) >= SMALL.usable:
            plan = ec.plan_compaction(history, SMALL)
            assert plan.covers > covers
            covers = plan.covers
            assert_valid(plan.request("anthropic", "claude-haiku-4-5"), has_tools=False)
            history.append(plan.checkpoint("so far"))
            assert SMALL.size(history) < size
            assert {rule for rule, _ in rules(sent(history))} <= {"merged-turns"}


@pytest.mark.parametrize(
    "huge",
    [
        user(
            result(
                "a", [ec.Native("anthropic", {"type": "search_result", "title": tokens(30_000)})]
            )
        ),
        user(result("a", [ec.Media("document", "txt", tokens(30_000).encode(), "log")])),
        asst(think(tokens(30_000), "s"), "word"),
    ],
    ids=["native", "text document", "reasoning"],
)
def test_any_kind_of_block_can_be_shortened(huge):
    plan = ec.plan_compaction([user("go"), asst(call("a")), huge, asst("ok")], SMALL)
    request = plan.request("anthropic", "claude-haiku-4-5")
    assert_valid(request, has_tools=False)
    assert plan.covers >= 3 and b"word" in request.json() and len(request.json()) < 4 * SMALL.usable


def test_shortening_withholds_the_signatures_that_it_breaks():
    long_call = call("a", f'{{"x":"{tokens(20_000)}"}}')
    history = [
        user("go"),
        asst(long_call, think("", "s"), model=BINDING),
        user(result("a", tokens(9_000))),
        asst("ok"),
    ]
    plan = ec.plan_compaction(history, SMALL)
    assert signatures(plan.request("converse", CLAUDE, has_tools=True)) == ["s"]
    assert signatures(plan.request("converse", BINDING, has_tools=True)) == []


def test_a_summariser_is_not_overfilled_when_usage_exceeds_the_estimate():
    history = []
    for n in range(40):
        history += [user("q"), asst(tokens(2_000), usage=ec.Usage(4_000 * n, 4_000))]
    reader = ec.Budget(64_000, 4_000)
    plan = ec.plan_compaction(history, BIG, summariser=reader)
    assert reader.usable * 0.8 < reader.size(plan.entries) < reader.usable


def test_a_web_citation_goes_only_with_its_search_result():
    url = "https://example.com/a"
    found = ec.Native(
        "anthropic", {**FOUND.data, "content": [{"type": "web_search_result", "url": url}]}
    )
    arrived = {"anthropic": {"type": "web_search_result_location", "url": url}}
    cited = ec.Text("fact", [ec.Citation("web", source=url, extra=arrived)])
    history = [
        user("a"),
        asst(SEARCH, found, "ok", api="anthropic"),
        user("b"),
        asst(cited, api="anthropic"),
    ]
    assert b"citations" in sent(history, "anthropic").json()
    assert b"citations" not in sent(history, "anthropic", has_tools=False).json()
    assert b"citations" not in sent([*history, ec.Checkpoint("s", 2)], "anthropic").json()


def pdf(pages, packed=False, padding=0, more=b""):
    objects = b"<< /Type /Pages /Count %d >>" % pages + b"<</Type/Page/Parent 1 0 R>>" * pages
    return b"%PDF-1.7\n" + bytes(padding) + (object_stream(objects) if packed else objects) + more


def object_stream(objects):
    head = b"<</Type/ObjStm/Filter/FlateDecode>>\nstream\r\n"
    return head + zlib.compress(objects) + b"\nendstream\n"


def weight(data, budget=BIG):
    return budget.estimate(user(ec.Media("document", "pdf", data))) - budget.estimate(user())


@pytest.mark.parametrize(
    "data",
    [
        pdf(3),
        pdf(3, packed=True),
        pdf(3, packed=True)[:-13],
        pdf(3, more=b"<</Type/Page/Annots[]>>"),
        pdf(3, more=b"<</Type/Outlines/Count 40>>"),
        pdf(3).replace(b"/Count 3", b"/Count 1 0 R"),
        pdf(3, more=b"/ObjStm stream\nnot deflated endstream /ObjStm"),
    ],
    ids=["plain", "packed", "cut", "edited", "bookmarks", "indirect count", "damaged"],
)
def test_a_pdf_is_judged_by_its_pages(data):
    assert weight(data) == 3 * 2_300


def test_media_is_judged_alike_in_any_spelling():
    address = "data:application/pdf;base64," + base64.b64encode(pdf(3)).decode()
    assert BIG.estimate(user(ec.Media("document", reference=address))) > 3 * 2_300
    assert BIG.estimate(user(ec.Media("document", "text/plain", b"word" * 9_000))) > 9_000


def test_the_size_of_a_file_without_pages_counts_only_so_far():
    sizes = [weight(b"%PDF-1.7" + bytes(size)) for size in (0, 1_000_000, 18_000_000)]
    assert sizes == [1_600, 10_000, 32_000]


def test_a_pdf_that_inflates_without_end_takes_bounded_memory():
    data = pdf(2, more=object_stream(bytes(20_000_000)) * 500)
    tracemalloc.start()
    try:
        assert weight(data) == 2 * 2_300
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_a_large_pdf_of_few_pages_reaches_the_model():
    scan = ec.Media.from_bytes(pdf(12, packed=True, padding=18_000_000), "bill.pdf")
    assert not BIG.exceeded([user(scan, "What is the total?")])


def test_a_caller_can_count_media_and_a_plan_asks_once():
    asked = []

    def count(media):
        asked.append(media)
        return 7 if media.kind == "document" else None

    budget = ec.Budget.from_limits(12_000, 2_000, media_counter=count)
    assert weight(pdf(3), budget) == 7
    assert budget.estimate(user(result("a", PICTURE))) == SMALL.estimate(user(result("a", PICTURE)))
    asked.clear()
    ec.plan_compaction([user(PICTURE), *chat(30)], budget)
    assert asked == [PICTURE]


@pytest.mark.parametrize("counter", [7, lambda media: "7", lambda media: -1])
def test_a_media_counter_must_give_tokens(counter):
    with pytest.raises(ec.ArgumentError, match="media_counter"):
        ec.Budget(12_000, 2_000, media_counter=counter).size([user(PICTURE)])


def unanswered_turns(size):
    return [
        [user(tokens(size))],
        [user(tokens(size)), user("Well?"), ec.Message.system("Be brief.")],
        [user("Read it."), asst(call("a")), user(result("a", tokens(size)))],
        [user(tokens(size)), asst("It", complete=False), user("Again?")],
        [user(tokens(size)), asst("No", stop_reason="refusal")],
    ]


@pytest.mark.parametrize("turn", unanswered_turns(9_500))
def test_an_unanswered_turn_is_kept_even_past_its_share(turn):
    history = [*chat(10), *turn]
    while SMALL.exceeded(history):
        history = compacted(history)
    assert type(history[-1]) is ec.Checkpoint
    assert tokens(9_500).encode() in sent(history).json()


@pytest.mark.parametrize("before", [[], chat(10)])
@pytest.mark.parametrize("turn", unanswered_turns(11_000))
def test_an_unanswered_turn_that_cannot_fit_is_an_error(before, turn):
    with pytest.raises(ec.ReplayError, match="no answer yet"):
        ec.plan_compaction(before + turn, SMALL)


def test_a_media_reset_is_the_way_out_of_a_pdf_that_cannot_fit():
    history = [user(ec.Media.from_bytes(pdf(90)), "What is the total?")]
    with pytest.raises(ec.ReplayError, match="ResetMedia"):
        ec.plan_compaction(history, BIG)
    assert not BIG.exceeded([*history, ec.ResetMedia()])


def test_reset_media_counts_as_its_note():
    def turns(medium):
        return [user(medium), asst(call("a")), user(result("a", medium))]

    history, noted = turns(PICTURE), turns("(image omitted)")
    assert BIG.size([*history, ec.ResetMedia()]) == BIG.size(noted)
    later = [ec.ResetMedia(since=1), user(PICTURE)]
    assert BIG.size(history + later) == BIG.size([history[0], *noted[1:], user(PICTURE)])


def test_usage_holds_until_a_reset_removes_media_that_it_counted():
    reply = asst("ok", usage=ec.Usage(150_000, 0))
    history = [user(PICTURE), reply, user(PICTURE)]
    assert BIG.size([*history, ec.ResetMedia()]) < 100
    assert 150_000 < BIG.size([*history, ec.ResetMedia(since=2)]) < 150_100
    assert BIG.size([user("no media"), reply, ec.ResetMedia()]) == 150_000
    assert BIG.size([user(PICTURE), ec.ResetMedia(), reply]) == 150_000


def test_reset_reasoning_is_left_out_of_an_estimate():
    history = [user("a"), asst(think(tokens(900), "s"), "b"), ec.ResetReasoning()]
    assert BIG.size(history) == BIG.size([user("a"), asst("b")])


@pytest.mark.parametrize("reason", ["refusal", "schema_enforcement_failed"])
def test_a_withheld_reply_adds_nothing_to_its_prompt(reason):
    assert BIG.size([user("a"), asst(tokens(900), stop_reason=reason)]) == BIG.size([user("a")])
    assert BIG.size([user("a"), asst("b", stop_reason=reason, usage=ec.Usage(700, 900))]) == 700


def compacted_by_the_service(*blocks, **fields):
    old = [*chat(30), user("a"), asst("b", usage=ec.Usage(190_000, 9), api="anthropic"), user("c")]
    return [ec.Message.system("rules"), *old, asst(COMPACTION, *blocks, api="anthropic", **fields)]


@pytest.mark.parametrize("usage", [None, ec.Usage(), ec.Usage(190_000, 0)])
def test_size_starts_at_the_services_signed_compaction(usage):
    history = [*compacted_by_the_service(usage=usage), user("next")]
    request = ec.replay(history, "anthropic", CLAUDE)
    as_sent = [history[0], *ec.parse_messages(request.messages, "anthropic")]
    assert BIG.size(history) == sum(map(BIG.estimate, as_sent)) < 100


def test_usage_holds_where_the_reply_went_on_after_its_compaction():
    assert BIG.size(compacted_by_the_service("on", usage=ec.Usage(3_000, 5))) == 3_005


def test_the_services_compaction_frees_nothing_when_cut_or_on_another_api():
    assert BIG.exceeded(compacted_by_the_service(complete=False))
    assert BIG.exceeded([*compacted_by_the_service(), user("d"), asst("e", api="converse")])


def test_a_plan_starts_at_the_services_compaction():
    history = [*compacted_by_the_service(), *chat(30), user("d"), asst("e", api="anthropic")]
    plan = ec.plan_compaction(history, SMALL)
    assert sketch(plan.request("anthropic", CLAUDE))[0] == ("assistant", "compaction")
    assert SMALL.size([*history, plan.checkpoint("so far")]) < SMALL.size(history) - 5_000


@pytest.mark.parametrize("planned_with", [0, 2])
@pytest.mark.parametrize("sent_with", [0, 1, 3])
def test_system_messages_do_not_move_a_planned_checkpoint(planned_with, sent_with):
    system = [ec.Message.system("rules")]
    history = compacted(system * planned_with + chat(30))
    moved = system * sent_with + history[planned_with:]
    assert sent(moved).messages == sent(history).messages
    assert SMALL.size(moved) == SMALL.size(history) + (sent_with - planned_with) * SMALL.size(
        system
    )


def test_a_plan_leaves_out_a_checkpoint_that_a_later_one_replaced():
    history = chat(60)
    history += [ec.Checkpoint("nearly all", len(history) - 2), ec.Checkpoint("the start", 2)]
    request = ec.plan_compaction(history, SMALL).request("anthropic", model="claude-haiku-4-5")
    assert b"the start" in request.json() and b"nearly all" not in request.json()


def test_each_plan_covers_more_than_a_system_message():
    history = [user("q"), ec.Message.system("rule " * 300), asst("word " * 1150)]
    history += [user("word " * 100), asst("word " * 100), user("go")]
    budget = ec.Budget(2_000, 100)
    for _ in range(2):
        if budget.exceeded(history):
            history.append(ec.plan_compaction(history, budget).checkpoint("so far"))
    assert not budget.exceeded(history)
