"""The requests of an accelerated client beside a stock one's, from the same parameters."""

import asyncio
import datetime
import enum
import json
import random
from collections import OrderedDict, defaultdict
from copy import deepcopy
from decimal import Decimal
from types import MappingProxyType

import botocore.session
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ParamValidationError, StubAssertionError
from botocore.stub import Stubber
from botocore.validate import ParamValidator

import eventcodec as ec
from eventcodec.integrations.boto import accelerate
from tests import wire
from tests.wire import CLAUDE

OPERATIONS = {"converse": "Converse", "converse_stream": "ConverseStream"}
HELLO = {"modelId": CLAUDE, "messages": [{"role": "user", "content": [{"text": "Hé"}]}]}
HELLO_BODY = '{"messages":[{"role":"user","content":[{"text":"Hé"}]}]}'.encode()
REPLY = wire.converse(wire.text(0, "Hi"))

each_method = pytest.mark.parametrize("method", OPERATIONS)


class Role(enum.StrEnum):
    USER = "user"


class Count(enum.IntEnum):
    ONE = 1


class Items(list):
    pass


class File:
    """It has no position, so both clients find it the same."""

    def read(self):
        return b"x"


def nested(depth):
    return [nested(depth - 1)] if depth else []


TEXTS = ["a", "two words", 'quote " \\ / \n \x00 \x7f', "é 日本語 😀 \u2028", "arn:aws:x/y", ""]
SCALARS = [None, True, False, 0, -1, 2**70, -0.0, 0.1, 1e16, 5e-324, *TEXTS]
ODD_VALUES = [
    *(None, True, 0, 1, -1, 2**64, 10**400, 10**5000, Count.ONE),
    *(0.5, -0.5, 1.0, float("nan"), float("inf"), float("-inf"), Decimal("0.5")),
    *("", "x", "\ud83d", "\ud83d\ude00", Role.USER),
    *(b"", b"\xff", bytearray(b"x"), memoryview(b"x"), File()),
    *([], (), ["x"], ("x",), [""], [None], [{}], [b"x"], Items(["x"]), {"x"}, nested(150)),
    *({}, {"": "x"}, {"k": ()}, {1: "x"}, {None: 1}, {"k": float("nan")}, {Role.USER: "x"}),
    datetime.datetime(2026, 1, 1),
]


def generate(rng, shape, richness=0.5):
    """A valid instance of a shape, with about that share of its optional members."""
    least = shape.metadata.get("min", 0)
    match shape.type_name:
        case "structure" if shape.is_document_type:
            return document(rng)
        case "structure":
            names = list(shape.members)
            if shape.is_tagged_union:
                names = [rng.choice(names)]
            else:
                names = [n for n in names if n in shape.required_members or rng.random() < richness]
            rng.shuffle(names)
            return {name: generate(rng, shape.members[name], richness) for name in names}
        case "list":
            count = least + sum(rng.random() < richness for _ in range(4))
            kind = rng.choice([list, list, tuple])
            return kind(generate(rng, shape.member, richness) for _ in range(count))
        case "map":
            keys = [generate(rng, shape.key) for _ in range(rng.randrange(3))]
            return {key: generate(rng, shape.value, richness) for key in keys}
        case "string":
            return rng.choice(TEXTS).ljust(least, "x")
        case "blob":
            return rng.choice([bytes, bytearray])(rng.randbytes(rng.choice([0, 1, 2, 3, 100])))
        case "boolean":
            return rng.random() < 0.5
        case "integer" | "long":
            return least + rng.choice([0, 1, 2**70])
        case "float" | "double":
            return least + rng.choice([0, 1, 0.1, 1e-7, 1e22])
    raise NotImplementedError(shape.type_name)


def document(rng, depth=3):
    kind = rng.choice(["scalar", "list", "dict"]) if depth else "scalar"
    if kind == "scalar":
        return rng.choice(SCALARS)
    items = [document(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if kind == "list" else {rng.choice(TEXTS): item for item in items}


def variants(rng, shape, seen):
    """Instances that are small and valid but for one odd place, for each place in the model."""
    yield from ODD_VALUES
    least = shape.metadata.get("min", 0)
    if shape.type_name == "string" and least > 1:
        yield from ("x" * least, "é" * (least - 1))
    if shape.name in seen:
        return
    seen.add(shape.name)
    if shape.type_name == "list":
        yield from ([item] for item in variants(rng, shape.member, seen))
    elif shape.type_name == "map":
        yield from ({"k": value} for value in variants(rng, shape.value, seen))
    elif shape.type_name == "structure":
        whole = generate(rng, shape, 1 if seen != {shape.name} else 0)
        if not shape.is_document_type:
            yield from odd_structures(rng, shape, whole)
        for name, member in shape.members.items():
            rest = {} if shape.is_tagged_union else generate(rng, shape, 0)
            yield from ({**rest, name: value} for value in variants(rng, member, seen))


def odd_structures(rng, shape, whole):
    yield from (OrderedDict(whole), defaultdict(list, whole), MappingProxyType(whole))
    yield {**whole, "future": "x"}
    for name, member in shape.members.items():
        yield {key: value for key, value in whole.items() if key != name}
        yield {**whole, name: generate(rng, member, 0)}


def damage(rng, value):
    """A copy with one value replaced, or one key dropped or added, at a random place."""
    if not isinstance(value, dict | list | tuple) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    if not isinstance(value, dict):
        place = rng.randrange(len(value))
        return [*value[:place], damage(rng, value[place]), *value[place + 1 :]]
    key, luck = rng.choice(list(value)), rng.random()
    if luck < 0.1:
        return {name: item for name, item in value.items() if name != key}
    return {**value, "text": "x"} if luck < 0.2 else {**value, key: damage(rng, value[key])}


def are_keywords(params):
    return isinstance(params, dict) and all(isinstance(key, str) for key in params)


class Caught(Exception):
    """Carries a finished request out of the client, in place of sending it."""


def catch(request, **_):
    raise Caught(request)


def client_of(server, session=None, **settings):
    config = Config(**{"retries": {"total_max_attempts": 1}, "proxies": {}, **settings})
    session = session or botocore.session.get_session()
    return session.create_client("bedrock-runtime", endpoint_url=server.url, config=config)


def pair_of(server, session=None, **settings):
    """A stock client and an accelerated one, which both stop at `before-send`."""
    session = session or botocore.session.get_session()
    session.register("before-send", catch)
    return client_of(server, session, **settings), accelerate(
        client_of(server, session, **settings)
    )


def raised_by(client, method, params):
    try:
        getattr(client, method)(**params)
    except Exception as error:
        return error
    pytest.fail("the request was sent")


def exact(body):
    """JSON in a form where key order counts, and where 1, 1.0 and true all differ."""
    return repr(json.loads(body, object_pairs_hook=tuple))


def essence(error):
    if not isinstance(error, Caught):
        return type(error), str(error)
    [request] = error.args
    headers = dict(request.headers)
    assert int(headers.pop("Content-Length")) == len(request.body)
    for name in ("Authorization", "X-Amz-Date", "amz-sdk-invocation-id", "User-Agent"):
        headers[name] = name in headers  # These change from call to call.
    return request.method, request.url, headers, type(request.body), exact(request.body)


def author(expected, found):
    """Checks that two clients did the same, and says who wrote the second one's body."""
    assert essence(found) == essence(expected)
    if not isinstance(found, Caught):
        return "nobody"
    body = found.args[0].body
    # Only botocore puts a space after a key. An empty body shows no difference.
    return "botocore" if body == expected.args[0].body != b"{}" else "eventcodec"


def compare(pair, method, params):
    return author(*(raised_by(client, method, params) for client in pair))


def input_of(client, method):
    return client.meta.service_model.operation_model(OPERATIONS[method]).input_shape


@pytest.fixture(scope="module", params=[True, False], ids=["validated", "unvalidated"])
def pair(server, request):
    return pair_of(server, parameter_validation=request.param)


@each_method
def test_valid_requests_are_written_here_as_botocores_json_and_left_unchanged(pair, method):
    rng = random.Random(method)
    for _ in range(150):
        params = generate(rng, input_of(pair[0], method))
        before = repr(params)
        assert compare(pair, method, params) == "eventcodec", params
        assert repr(params) == before


@each_method
def test_damaged_requests_give_botocores_json_or_its_error(pair, method):
    rng = random.Random(method)
    authors = set()
    for _ in range(300):
        params = damage(rng, generate(rng, input_of(pair[0], method)))
        if are_keywords(params):
            authors.add(compare(pair, method, params))
    assert authors == {"nobody", "botocore", "eventcodec"}


def test_each_odd_value_at_each_place_gives_botocores_json_or_its_error(server):
    pair = pair_of(server)
    cases = variants(random.Random(0), input_of(pair[0], "converse_stream"), set())
    authors = [compare(pair, "converse_stream", case) for case in cases if are_keywords(case)]
    assert len(authors) > 3000
    assert set(authors) == {"nobody", "botocore", "eventcodec"}


@each_method
def test_aiobotocore_gives_its_stock_json_or_error(server, method):
    async def raised(client, params):
        with pytest.raises(Exception) as caught:
            await getattr(client, method)(**params)
        return caught.value

    async def main():
        rng = random.Random(method)
        async with server.aioboto() as stock, server.aioboto() as fast:
            for client in (stock, accelerate(fast)):
                client.meta.events.register("before-send", catch)
            for _ in range(50):
                valid = generate(rng, input_of(stock, method))
                assert author(await raised(stock, valid), await raised(fast, valid)) == "eventcodec"
                if are_keywords(damaged := damage(rng, valid)):
                    author(await raised(stock, damaged), await raised(fast, damaged))

    asyncio.run(main())


def test_a_document_that_holds_itself_fails_as_in_botocore(pair):
    cycle = {}
    cycle["self"] = [cycle]
    params = {**HELLO, "additionalModelRequestFields": cycle}
    expected, error = (raised_by(client, "converse", params) for client in pair)
    assert type(error) is type(expected) is not Caught


MODEL_CHANGES = {
    "new member": ({"shape": "String"}, "x", "eventcodec"),
    "renamed member": ({"shape": "String", "locationName": "other"}, "x", "botocore"),
    "header": ({"shape": "String", "location": "header", "locationName": "x-a"}, "x", "botocore"),
    "timestamp": ({"shape": "When"}, "2026-01-01T00:00:00Z", "botocore"),
    "long enough": ({"shape": "Three"}, "abc", "eventcodec"),
    "too short": ({"shape": "Three"}, "éé", "nobody"),
    "recursive": ({"shape": "Tree"}, {"child": {"child": {}}}, "eventcodec"),
    "inner location": ({"shape": "Tree"}, {"id": "x"}, "botocore"),
}


@pytest.mark.parametrize("name", MODEL_CHANGES)
def test_the_clients_own_model_decides_what_is_written(server, name):
    member, value, expected = MODEL_CHANGES[name]
    session = botocore.session.get_session()
    shapes = session.get_service_data("bedrock-runtime")["shapes"]
    shapes["When"] = {"type": "timestamp"}
    shapes["Three"] = {"type": "string", "min": 3}
    inner = {"shape": "String", "location": "uri", "locationName": "other"}
    shapes["Tree"] = {"type": "structure", "members": {"child": {"shape": "Tree"}, "id": inner}}
    shapes["ConverseRequest"]["members"]["future"] = member
    shapes["ConverseRequest"]["required"] = ["modelId", "future"]
    pair = pair_of(server, session)
    assert compare(pair, "converse", {**HELLO, "future": value}) == expected
    assert compare(pair, "converse", HELLO) == "nobody"


def test_a_block_that_botocore_does_not_know_is_diagnosed(fast):
    with pytest.raises(ParamValidationError) as caught:
        fast.converse(modelId=CLAUDE, messages=[{"role": "user", "content": [{"future": {}}]}])
    assert ec.diagnose(caught.value).kind == "outdated_botocore"


def test_a_validator_of_the_users_own_keeps_its_say(server):
    class Strict(ParamValidator):
        def validate(self, params, shape):
            raise PermissionError

    client = client_of(server)
    client._serializer._param_validator = Strict()
    with pytest.raises(PermissionError):
        accelerate(client).converse(**HELLO)


def test_a_botocore_that_checks_more_writes_its_own_requests(server, monkeypatch):
    monkeypatch.setattr(ParamValidator, "VALIDATED_METADATA_ATTRS", {"min", "max"}, raising=False)
    assert compare(pair_of(server), "converse", HELLO) == "botocore"


def test_other_operations_are_written_by_botocore(pair):
    assert compare(pair, "invoke_model", {"modelId": CLAUDE, "body": b'{"a": 1}'}) == "botocore"


def test_accelerating_twice_changes_nothing(server):
    stock, fast = pair_of(server)
    serializer = fast._serializer
    assert compare((stock, accelerate(fast)), "converse", HELLO) == "eventcodec"
    assert fast._serializer is serializer


@pytest.mark.parametrize("event", ["provide-client-params", "before-parameter-build"])
@pytest.mark.parametrize(("text", "expected"), [("Be brief.", "eventcodec"), (5, "nobody")])
def test_an_early_hook_sees_and_changes_the_parameters(server, event, text, expected):
    def add_system(params, **_):
        assert params == HELLO
        params["system"] = [{"text": text}]

    pair = pair_of(server)
    for client in pair:
        client.meta.events.register_last(f"{event}.bedrock-runtime.Converse", add_system)
    assert compare(pair, "converse", HELLO) == expected


def test_a_late_hook_sees_and_replaces_the_body(server):
    def replace(params, **_):
        assert params["body"] == HELLO_BODY
        params["body"] = b'{"messages":[]}'

    client = accelerate(server.boto())
    client.meta.events.register_first("before-call.bedrock-runtime.ConverseStream", replace)
    server.play(REPLY)
    assert list(client.converse_stream(**HELLO)["stream"])
    assert server.requests[-1] == b'{"messages":[]}'


def test_parameters_changed_between_calls_are_checked_and_sent_anew(pair):
    params = deepcopy(HELLO)
    for text in ("one", "two", b"three"):
        params["messages"][0]["content"][0]["text"] = text
        assert compare(pair, "converse", params) == ("nobody" if text == b"three" else "eventcodec")


def test_a_stubber_checks_the_parameters(fast):
    stubbed = {"stream": {"messageStart": {"role": "assistant"}}}
    with Stubber(fast) as stubber:
        for expected in (HELLO, None, HELLO):
            stubber.add_response("converse_stream", stubbed, expected)
        assert fast.converse_stream(**HELLO) == stubbed
        with pytest.raises(ParamValidationError):
            fast.converse_stream(modelId=CLAUDE, messages="Hello")
        assert fast.converse_stream(**HELLO) == stubbed
        with pytest.raises(StubAssertionError):
            fast.converse_stream(modelId=CLAUDE, messages=[])


def test_a_retry_sends_the_same_body(server, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    client = accelerate(client_of(server, retries={"total_max_attempts": 2}))
    server.play(REPLY)
    server.replies.insert(0, ([b"{}"], 503, {}, False))
    server.requests = []
    response = client.converse_stream(**HELLO)
    assert list(response["stream"])
    assert response["ResponseMetadata"]["RetryAttempts"] == 1
    assert server.requests == [HELLO_BODY, HELLO_BODY]


def test_the_signature_covers_the_body_that_is_sent(server):
    [sent] = raised_by(pair_of(server)[1], "converse", HELLO).args
    assert sent.body == HELLO_BODY
    headers = {name: sent.headers[name].decode() for name in ("Content-Type", "X-Amz-Date")}
    request = AWSRequest("POST", sent.url, headers, HELLO_BODY)
    request.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("dummy", "dummy"), "bedrock", "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert sent.headers["Authorization"].decode().endswith(signer.signature(text, request))
