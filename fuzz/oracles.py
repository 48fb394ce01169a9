"""What must hold whatever the input. Each check raises `AssertionError` for a finding."""

import sys
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import eventcodec as ec
from tests import gemini_wire, openai_wire, wire

MODELS = (
    wire.CLAUDE,
    "anthropic.claude-opus-5-5",
    "us.amazon.nova-2-lite-v1:0",
    "openai.gpt-oss-120b-1:0",
    "mistral.pixtral-large-2502-v1:0",
    "meta.llama3-3-70b-instruct-v1:0",
    None,
)
APIS = ("converse", "anthropic", "invoke", "responses", "chat", "gemini")


class Destination(NamedTuple):
    api: str
    model: str | None
    server: str | None = None


_DESTINATIONS = {
    "converse": [(model,) for model in MODELS],
    "anthropic": [(model,) for model in MODELS],
    "invoke": [(model,) for model in MODELS[:4]],
    "responses": [(openai_wire.GPT,), (openai_wire.GPT, "azure"), ("grok-4", "xai")],
    "chat": [
        *((openai_wire.GPT,), ("deepseek-reasoner",), ("magistral-medium-2509",)),
        *(("anthropic/claude-sonnet-4.5", "openrouter"), (gemini_wire.GEMINI, "google")),
        *(("openai/gpt-oss-120b", "groq"), ("kimi-k2-thinking",)),
    ],
    "gemini": [(gemini_wire.GEMINI,), ("gemini-2.5-flash", "vertex")],
}
_TIGHT_LIMITS = (
    ec.Limits(max_frame_size=200, max_headers_size=90, max_event_size=150),
    ec.Limits(max_message_size=2000, max_blocks=3),
    ec.Limits(max_depth=4),
    ec.Limits(max_depth=256),
)
_DEFAULT_LIMITS = ec.Limits()
# A service's own words are quoted up to 500 characters, and an escape takes up to ten.
_LONGEST_SERVICE_ERROR = 6000
_LONGEST_ERROR = 1500


class Failure(NamedTuple):
    kind: str
    text: str
    partial: Any = None


def failure(error):
    text = str(error)
    check_text(text, _LONGEST_SERVICE_ERROR if type(error) is ec.ServiceError else _LONGEST_ERROR)
    # How much of a foreign body can be shown depends on how much had arrived.
    text = text.partition("the body begins")[0]
    return Failure(type(error).__name__, text, getattr(error, "partial", None))


def check_text(text, longest=_LONGEST_ERROR):
    assert 0 < len(text) <= longest, f"an error has {len(text)} characters: {text[:200]!r}"
    assert text.isprintable(), f"an error has a control character: {text!r}"


def attempt(allowed, function, *arguments, **options):
    """The result, or the `Failure` for an allowed error. Any other error is a finding."""
    try:
        return function(*arguments, **options)
    except allowed as error:
        return failure(error)


def check_same(first, second, what):
    if first != second:  # NaN equals nothing, but it prints alike.
        one, other = printed(first), printed(second)
        assert one == other, f"{what}:\n{one}\n{other}"


def printed(value):
    """Its `repr`, however many digits its integers have."""
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return repr(value)
    finally:
        sys.set_int_max_str_digits(digits)


@cache
def destinations(api):
    return [Destination(api, *each) for each in _DESTINATIONS[api]]


def choose_destination(settings):
    return settings.choice(destinations(settings.choice(APIS)))


def choose_limits(settings):
    return settings.choice(_TIGHT_LIMITS) if settings.random() < 0.25 else _DEFAULT_LIMITS


def chunks(body, settings):
    """The body in pieces: a few anywhere, some empty, and a stretch of single items."""
    cuts = [int(settings.random() * len(body)) for _ in range(settings.choice((1, 3, 12)))]
    cuts += range(cuts[0], min(cuts[0] + settings.choice((0, 24)), len(body)))
    return [body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body)])]


def drain(decoder, take, items):
    """All that a decoder gives for `items`, and its `Failure` or `None`."""
    given = []
    try:
        for item in items:
            for each in take(item):
                given.append(each)
        given += decoder.close() or ()
    except ec.StreamError as error:
        failed = failure(error)
        check_same(attempt(ec.StreamError, decoder.close), failed, "a failure did not last")
        return given, failed
    return given, None


def decode_in_any_chunks(make_decoder, body, settings):
    whole, pieces = make_decoder(), make_decoder()
    outcome = drain(whole, whole.feed, [body])
    check_same(outcome, drain(pieces, pieces.feed, chunks(body, settings)), "chunking matters")
    return outcome
