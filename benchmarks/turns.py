"""Races on a whole turn: make the request, validate, serialize and sign it, and read the reply."""

import atexit
import random
from contextlib import ExitStack
from functools import cache, partial
from itertools import count as counting

import anthropic
import boto3
import httpx2
from botocore.awsrequest import AWSResponse
from botocore.config import Config

import eventcodec as ec
from benchmarks import histories, loopback, peers, workloads
from benchmarks.race import OURS, Heat, Race
from eventcodec.integrations.boto import accelerate
from tests import wire

EVENTS = 300
SIZES = (5, 51, 201, 1_001)
CLAUDE = "claude-opus-5"
_KEYS = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
_UNUSED_ENDPOINT = "http://127.0.0.1:1"  # The mock transports answer first.


class _Body:
    def __init__(self, chunks):
        self.stream = lambda *_, **__: iter(chunks)
        self.headers = {}

    def close(self):
        pass


def mocked_boto3():
    client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=_UNUSED_ENDPOINT, **_KEYS)
    chunks = workloads.chunked(workloads.converse_frames(EVENTS))
    headers = {"content-type": "application/vnd.amazon.eventstream"}
    client.meta.events.register(
        "before-send", lambda request, **_: AWSResponse(request.url, 200, headers, _Body(chunks))
    )
    return client


@cache
def _tls_server():
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(loopback.server_for(loopback.Scenario("", EVENTS, tls=True)))


def boto3_over_tls():
    return boto3.client(**_tls_server(), config=Config(proxies={}))


def mocked_anthropic():
    chunks = workloads.chunked(workloads.sse_frames(EVENTS))
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(
        lambda request: httpx2.Response(200, headers=headers, content=iter(chunks))
    )
    http = httpx2.Client(transport=transport, trust_env=False)
    return anthropic.Anthropic(base_url=_UNUSED_ENDPOINT, api_key="dummy", http_client=http)


def history(count, images=0):
    """It ends with the user's turn. Each image has 2 MB."""
    ours, _ = histories.both_forms(count + 1, True)
    dicts = workloads.agent_history(count + 1)
    rng = random.Random(4)
    for _ in range(images):
        data = b"\x89PNG\r\n\x1a\n" + rng.randbytes(2_000_000)
        dicts[0]["content"].append({"image": {"format": "png", "source": {"bytes": data}}})
    ours[:1] = ec.parse_messages(dicts[:1], "converse", None)
    return ours[:count], dicts[:count]


def boto3_turn(client, messages):
    response = client.converse_stream(modelId=wire.CLAUDE, messages=messages)
    return peers.hand_written_from_events(response["stream"])


def anthropic_turn(client, messages):
    with client.messages.stream(model=CLAUDE, messages=messages, max_tokens=4096) as stream:
        message = stream.get_final_message()
    return "".join(block.text for block in message.content if block.type == "text")


def our_turn(client, chat, *target, **options):
    with ec.send(client, chat.request(*target, **options)) as reply:
        for _ in reply:
            pass
    return reply.message


class NextRound:
    """A conversation that has made its last request, and gains a reply and an answer."""

    def __init__(self, entries, then, *target, **options):
        self._entries, self._target, self._options = entries, target, options
        self._then = then

    def prepare(self):
        self._chat = ec.Conversation(self._entries[:-2])
        self._chat.request(*self._target, **self._options).json()

    def __call__(self):
        self._chat.append(self._entries[-2:])
        return self._then(self._chat, *self._target, **self._options)


def sending(client):
    return lambda *arguments, **options: our_turn(client, *arguments, **options).text


def through_boto3(count, make_client=mocked_boto3, images=0):
    ours, dicts = history(count, images)
    runners = {
        OURS: NextRound(ours, sending(make_client()), "converse", wire.CLAUDE),
        "boto3": partial(boto3_turn, make_client(), dicts),
    }
    return Heat(1, runners)


def through_anthropic(count, images=0):
    ours, _ = history(count, images)
    dicts = ec.replay(ours, "anthropic", CLAUDE).messages
    runners = {
        OURS: NextRound(ours, sending(mocked_anthropic()), "anthropic", CLAUDE, max_tokens=4096),
        "Anthropic SDK": partial(anthropic_turn, mocked_anthropic(), dicts),
    }
    return Heat(1, runners)


def accelerated(count, make_client=mocked_boto3, images=0):
    _, dicts = history(count, images)
    clients = {OURS: accelerate(make_client()), "boto3": make_client()}
    return Heat(1, {name: partial(boto3_turn, client, dicts) for name, client in clients.items()})


class Worker:
    """Each turn meets a stored conversation that it has never seen."""

    _numbers = counting()

    def __init__(self, store, entries, take_turn):
        self._store, self._entries, self._take_turn = store, entries, take_turn
        self._client = mocked_boto3()

    def prepare(self):
        self._id = f"chat-{next(self._numbers)}"
        self._store.append(self._id, self._entries)

    def __call__(self):
        return self._take_turn(self._client, self._store, self._id)


def stateless(count):
    def ours(client, store, id):
        chat = store.open(id)
        chat.append(reply := our_turn(client, chat, "converse", wire.CLAUDE))
        return reply.text

    def theirs(client, store, id):
        text = boto3_turn(client, store.load(id))
        store.append(id, [{"role": "assistant", "content": [{"text": text}]}])
        return text

    (store, _), (rows, _) = histories.stores(2, True).values()
    entries, dicts = history(count)
    runners = {OURS: Worker(store, entries, ours), "sqlite3 + boto3": Worker(rows, dicts, theirs)}
    return Heat(1, runners)


def further_request(count):
    def encode(chat, *target):
        return len(chat.request(*target).json())

    ours, _ = history(count)
    further = NextRound(ours, encode, "converse", wire.CLAUDE)
    body = ec.replay(ours, "converse", wire.CLAUDE).json()

    def copy():
        return len(bytearray(body))

    copy.prepare = further.prepare  # So that the processor's caches are no warmer for it.
    return Heat(1, {OURS: further, "floor": copy})


def after_checkpoint(covered):
    ours, _ = history(covered + 21)
    ours.insert(covered + 11, ec.Checkpoint("So far", covered))
    return Heat(1, {OURS: NextRound(ours, sending(mocked_boto3()), "converse", wire.CLAUDE)})


def races():
    def sized(job, prepare, counts=SIZES, note="", **options):
        for count in counts:
            workload = f"{count:,} messages{note}"
            yield Race(job, workload, "turn", partial(prepare, count, **options))

    tls = {"note": ", over TLS", "make_client": boto3_over_tls}
    images = {"note": ", with 20 MB of images", "images": 10}
    job = "Whole turn through boto3"
    yield from sized(job, through_boto3)
    yield from sized(job, through_boto3, (5, 201, 1_001), **tls)
    yield from sized(job, through_boto3, (51,), **images)
    job = "Whole turn through the Anthropic SDK"
    yield from sized(job, through_anthropic)
    yield from sized(job, through_anthropic, (51,), **images)
    job = "Whole turn of an unchanged boto3 program"
    yield from sized(job, accelerated)
    yield from sized(job, accelerated, (201,), **tls)
    yield from sized(job, accelerated, (51,), **images)
    yield from sized("Whole turn of a stateless worker", stateless)
    yield from sized("Whole turn after a checkpoint", after_checkpoint, (100, 40_000), " covered")
    yield from sized("A further request's body", further_request, (5, 401, 4_001))
