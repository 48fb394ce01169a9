"""Hypothesis strategies for every entry that can be made, awkward values included."""

from hypothesis import strategies as st

import eventcodec as ec

TAGS = ["$bytes", "$str", "$int", "$float", "$tuple", "$map"]

texts = st.one_of(
    st.text(max_size=12),
    st.text(st.sampled_from('a$"\\\0é😀\ud83d\ude00\udc80\ufeff\uffff'), max_size=6),
    st.sampled_from(TAGS),
)
blobs = st.binary(max_size=12)
counts = st.integers(0, 2**63 - 1)
optional_texts = st.none() | texts
optional_counts = st.none() | counts

# NaN is left out only because it does not equal itself.
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.sampled_from([2**53 + 1, 2**64, -(2**63) - 1, 2**2000 - 1, 2**2000, -(2**2001)]),
    st.floats(allow_nan=False),
    texts,
    blobs,
)
values = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(texts, inner, max_size=3),
        st.dictionaries(scalars | st.tuples(scalars), inner, max_size=2),
    ),
    max_leaves=5,
)
fields = st.dictionaries(texts, values, max_size=2)
extras = st.just({}) | st.dictionaries(st.just("converse") | texts, fields, max_size=2)

citations = st.builds(
    ec.Citation, *[optional_texts] * 4, optional_counts, optional_counts, optional_counts, extras
)
media = st.builds(
    lambda source, **rest: ec.Media(**source, **rest),
    st.one_of(
        st.just({}),
        st.fixed_dictionaries({"data": blobs}),
        st.fixed_dictionaries({"reference": texts}),
        st.fixed_dictionaries({"text": texts | st.lists(texts, max_size=2).map(tuple)}),
    ),
    kind=st.sampled_from(["image", "document", "audio", "video"]),
    format=optional_texts,
    name=optional_texts,
    context=optional_texts,
    citable=st.none() | st.booleans(),
    extra=extras,
    signature=optional_texts,
)
result_blocks = st.one_of(
    st.builds(ec.Text, texts, st.lists(citations, max_size=2), extras, optional_texts),
    st.builds(ec.Json, values, extras),
    st.builds(ec.Native, texts, fields, extras),
    media,
)
blocks = st.one_of(
    result_blocks,
    st.builds(ec.Reasoning, texts, optional_texts, extras),
    st.builds(ec.RedactedReasoning, blobs, extras),
    st.builds(
        ec.ToolCall, texts, texts, texts, st.booleans(), st.booleans(), extras, optional_texts
    ),
    st.builds(ec.ToolResult, texts, st.lists(result_blocks, max_size=2), st.booleans(), extras),
)
messages = st.builds(
    ec.Message,
    st.sampled_from(["user", "assistant", "system"]),
    st.lists(blocks, max_size=3),
    st.none() | st.builds(ec.Origin, *[optional_texts] * 4),
    optional_texts,
    st.none() | st.builds(ec.Usage, counts, counts, counts, counts, optional_counts, counts),
    st.booleans(),
    extras,
)
entries = st.one_of(
    messages,
    st.builds(ec.Checkpoint, texts.filter(str.strip), counts, optional_counts),
    st.builds(ec.ResetReasoning, counts),
    st.builds(ec.ResetMedia, counts),
)
histories = st.builds(
    lambda first, rest: first + rest, st.lists(messages, max_size=1), st.lists(entries, max_size=2)
)
deltas = st.one_of(
    *[st.builds(kind, counts, blocks, st.booleans()) for kind in (ec.BlockStart, ec.BlockEnd)],
    *[
        st.builds(kind, counts, texts)
        for kind in (ec.TextDelta, ec.ReasoningDelta, ec.ToolInputDelta)
    ],
)
