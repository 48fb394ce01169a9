"""The targets that read a document: tool input, histories, requests, errors and saved files."""

import json
from base64 import b64encode
from functools import partial

import eventcodec as ec
from eventcodec._jsontext import mend_surrogates, parse_json
from eventcodec.cli._saved.unwrap import unwrap
from eventcodec.integrations.strands import from_strands, to_strands
from fuzz import oracles, values
from fuzz.gateways import check_untrusted
from fuzz.histories import check_history
from fuzz.oracles import APIS, Failure, attempt, check_same
from tests.cli import saving


def preview(body, settings):
    try:
        text = body.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        text = body.decode(errors="replace")
    limits = oracles.choose_limits(settings)
    outcome = _preview([text], limits)
    check_same(outcome, _preview(oracles.chunks(text, settings), limits), "chunking matters")
    shown, finished, error = outcome
    parsed = attempt(ec.StreamError, parse_json, text, limits.max_depth)
    if finished:
        check_same(shown, _paired(parsed), "the preview is not the input")
    elif "(max_" not in (error or ""):  # Its limits count values that a repeated key drops.
        assert type(parsed) is not dict, f"sound input gave no finished preview: {error}"
    return outcome


def _preview(pieces, limits):
    reader = ec.ToolInputPreview(limits=limits)
    drawn = {}
    snapshots = []
    for piece in pieces:
        for change in reader.feed(piece):
            _draw(drawn, change)
        snapshot = reader.snapshot()
        snapshots.append((snapshot, _plain(snapshot)))
    for snapshot, as_it_stood in snapshots:
        check_same(_plain(snapshot), as_it_stood, "later text changed a snapshot")
    check_same(drawn, snapshots[-1][1], "the changes do not add up to the snapshot")
    if reader.error is not None:
        oracles.check_text(reader.error)
    return drawn, reader.finished, reader.error


def _draw(owner, change):
    *path, key = change.path
    for step in path:
        owner = owner[step]
    value = {"object": {}, "array": []}.get(change.kind, change.value)
    if change.kind == "append":
        owner[key] += value
    elif type(owner) is list:
        assert key == len(owner), f"{change} is not the next item"
        owner.append(value)
    else:
        owner[key] = value


def _plain(view):
    if type(view) is not ec.PartialInput:
        return view
    if view.is_array:
        return list(map(_plain, view))
    return {key: _plain(value) for key, value in view.items()}


def _paired(value):
    """The preview joins halves of a surrogate pair even where only one of them is an escape."""
    if type(value) is dict:
        return {_paired(key): _paired(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_paired, value))
    return mend_surrogates(value, "surrogatepass") if type(value) is str else value


def loads(format, body, settings):
    history = attempt(ec.StorageError, ec.loads, body, format)
    return history if type(history) is Failure else check_history(history, settings)


def messages(body, settings):
    """An API's name, a system prompt, and then the messages of a request."""
    match values.read_as_python(body):
        case ["strands", _, *request]:
            return _strands(request, settings)
        case [str(api), system, *request] if api in APIS:
            options = {"system": system, "limits": oracles.choose_limits(settings)}
        case _:
            return None
    model = settings.choice(oracles.MODELS)
    history = attempt(ec.StreamError, ec.parse_messages, request, api, model, **options)
    check_same([api, system, *request], values.read_as_python(body), "parsing changed its input")
    return history if type(history) is Failure else check_history(history, settings)


def _strands(request, settings):
    history = attempt(ec.StreamError, from_strands, request, settings.choice(oracles.MODELS))
    if type(history) is Failure:
        return history
    return attempt(ec.ReplayError, to_strands, history), check_history(history, settings)


def request(body, settings):
    """An API's name, and then a whole request."""
    match values.read_as_python(body):
        case [str(api), dict() as given] if api in APIS:
            limits = oracles.choose_limits(settings)
        case _:
            return None
    model = settings.choice(oracles.MODELS)
    parse = partial(attempt, ec.StreamError, ec.parse_request, given, api, model, limits=limits)
    parsed, untrusted = parse(seal_key=values.SEAL_KEY, trust=True), parse()
    check_same([api, given], values.read_as_python(body), "parsing changed its input")
    if type(untrusted) is not Failure:
        check_untrusted(untrusted)
        check_same(untrusted, parsed, "trust changed a request that needs none")
    if type(parsed) is Failure:
        return parsed
    *target, server = oracles.choose_destination(settings)
    refusals = (ec.ReplayError, ec.ArgumentError)  # Two names may become one for this target.
    made = attempt(refusals, ec.replay, parsed.history, *target, server=server, **parsed.options)
    exact = attempt(refusals, ec.write_messages, parsed.history, api)
    return parsed.rest, exact, made if type(made) is Failure else (made.json(), made.repairs)


def flat(body, settings):
    record = values.read_as_python(body)
    message = attempt(ec.StorageError, ec.from_flat, record, model=settings.choice(oracles.MODELS))
    if type(message) is Failure:
        return message
    if record.get("incomplete"):
        assert not message.complete, "a cut record came back whole"
        assert not any(call.runnable for call in message.tool_calls), "a cut call may run"
    return message, check_history([message], settings)


def dicts(body, settings):
    value = attempt(ec.StorageError, ec.from_dict, values.read_as_python(body))
    if type(value) is Failure:
        return value
    written = json.dumps(ec.to_dict(value), allow_nan=False)
    check_same(ec.from_dict(json.loads(written)), value, "`to_dict` changed a value")
    return written, check_history([value], settings) if type(value) is ec.Message else None


def diagnose(body, settings):
    """An error's body, as bytes, parsed, and inside an exception."""
    parsed = values.read_as_python(body)
    errors = [body, ec.ServiceError("error", body.decode(errors="replace"))]
    if type(parsed) in (dict, list):
        errors.append(parsed)
    return len(body), [ec.diagnose(error) for error in errors], ec.is_retryable(errors[1])


def saved(body, settings):
    """A file that the command is given, at times inside wrappers that no mutation would survive."""
    for _ in range(settings.choice((0, 0, 0, 1, 2))):
        body = settings.choice((saving.zipped, saving.chunked, saving.curl, b64encode))(body)
    exchanges = attempt(ec.EventCodecError, unwrap, body)
    if type(exchanges) is Failure:
        return exchanges
    loads = [load for each in exchanges for load in (each.request, each.reply)]
    return [attempt(ec.EventCodecError, load) for load in loads]
