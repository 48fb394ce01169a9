"""The targets for a gateway: a reply in another API's form, and the seals that come back."""

from functools import partial

import eventcodec as ec
from eventcodec._apis.chat.request_in import is_refusal
from eventcodec._apis.invoke.request_in import CHAT_VENDOR
from eventcodec._apis.invoke.stream_in import CHAT, family_of
from fuzz import oracles, values
from fuzz.histories import check_history
from fuzz.oracles import APIS, Failure, attempt, check_same
from fuzz.streams import encode_events

# The target's event may hold a value some levels further down than the source's did.
_DEEPER = ec.Limits(max_depth=ec.Limits().max_depth + 16)


def transcode(body, settings):
    """An API's name, and then its events."""
    match values.read(body):
        case [str(source), *events] if source in APIS:
            stream = encode_events(source, events)
        case _:
            return None
    target = settings.choice(APIS)
    model = settings.choice([each.model for each in oracles.destinations(target)])
    given = attempt(ec.StreamError, ec.read_message, stream, source, model)
    chunks = oracles.chunks(stream, settings)
    transcoding = ec.transcode(chunks, source, target, model, seal_key=values.SEAL_KEY)
    written = b"".join(transcoding)
    shown = attempt(ec.StreamError, ec.read_message, written, target, model)
    if type(given) is Failure or transcoding.error is not None:
        assert transcoding.error is not None, f"an encoder passed over {given}"
        assert type(shown) is Failure, f"a failure reads as a success: {written}"
        return shown.kind
    if type(shown) is Failure and "(max_depth)" in shown.text:
        shown = attempt(ec.StreamError, ec.read_message, written, target, model, limits=_DEEPER)
    # Text that forged an event would fail here, or differ below.
    assert type(shown) is not Failure, f"a sound reply reads as {shown}: {written}"
    losses = [loss.kind for loss in transcoding.losses]
    if "text" not in losses:
        by_field = any(map(is_refusal, shown.content))
        check_same(_text(shown, by_field), _text(given, by_field), "the text changed")
    # A pause is told as a token limit, which may stop the last call.
    if "stop_reason" in losses or (ec.ending_of(given) == "length" and _is_misnamed(given, events)):
        assert all(call in _runnable(given) for call in _runnable(shown)), "a call was made up"
    # Gemini cannot show which call a token limit cut, so its encoder withholds them all.
    elif _runnable(shown) or (target, ec.ending_of(given)) != ("gemini", "length"):
        check_same(_runnable(shown), _runnable(given), "the calls changed")
    return shown.text, _runnable(shown), losses


def _is_misnamed(message, events):
    """Whether the caller's model has Chat's form on InvokeModel, and the events have another."""
    if (message.origin.api, message.origin.vendor) != ("invoke", CHAT_VENDOR):
        return False
    families = (family_of(event) for event in events if type(event) is dict)
    return next(filter(None, families), CHAT) is not CHAT


def _text(message, by_field):
    """Chat has one field for refusals and one for other text, so it keeps no order between them."""
    blocks = sorted(message.content, key=is_refusal) if by_field else message.content
    text = "".join(block.text for block in blocks if type(block) is ec.Text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _runnable(message):
    calls = [call for call in message.tool_calls if call.runnable]
    return sorted([call.name, oracles.printed(call.input)] for call in calls)


def seals(body, settings):
    """What a seal holds, which is signed with the gateway's key unless the settings damage it."""
    seal = values.sealed(body)
    if settings.random() < 0.2:
        at = settings.randrange(len(seal))
        seal = seal[:at] + settings.choice(("", "A", "=", "é")) + seal[at + 1 :]
    blocks = [ec.Reasoning("Hm", seal), ec.Text("Hi"), ec.ToolCall("a", "lookup", '{"q":1}')]
    reply = ec.Message.assistant(*settings.choices(blocks, k=settings.randrange(3)), blocks[0])
    api = settings.choice(("converse", "anthropic", "responses"))
    messages = ec.write_messages([ec.Message.user("Hi"), reply], api)
    request = {"input" if api == "responses" else "messages": messages}
    parse = partial(attempt, ec.StreamError, ec.parse_request, request, api, None)
    other_key = settings.choice((None, b"a key that signed nothing"))
    assert type(parse(seal_key=other_key)) is Failure, "a seal passed without its key"
    parsed = parse(seal_key=values.SEAL_KEY)
    return parsed if type(parsed) is Failure else check_history(parsed.history, settings)


def check_untrusted(parsed):
    """What a request with no seals may hold, if `parse_request` took it with no trust."""
    parts = [*parsed.options.get("system", ()), *parsed.options.get("tools", ())]
    parts += [block for message in parsed.history for block in message.content]
    parts += [each for part in parts if type(part) is ec.ToolResult for each in part.content]
    for part in parts:
        if type(part) is ec.Media:
            assert (part.reference or "data:").startswith("data:"), f"a reference passed: {part}"
        elif type(part) is ec.Native:
            assert list(part.data) == ["cachePoint"], f"an untyped block or tool passed: {part}"
