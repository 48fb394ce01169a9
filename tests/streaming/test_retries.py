"""`is_retryable`, on real exceptions from a loopback server, and against the SDKs' own rules."""

import asyncio
import errno
import http.client
import json
import socket
import ssl
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import aiohttp
import anthropic
import boto3
import botocore.exceptions
import httpx
import httpx2
import pytest
import urllib3
from botocore.config import Config
from botocore.retries import standard

import eventcodec as ec
from tests import wire

PATIENT, HASTY = 30, 0.05


@contextmanager
def server(answer):
    """The address of a server that sends `answer` and hangs up. With `None` it never answers."""
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            done.wait() if answer is None else self.wfile.write(answer)

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            done.set()
            listener.shutdown()


def response(status, body=b"{}", **headers):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    head = f"HTTP/1.1 {status} X\r\ncontent-length: {len(body)}\r\n{''.join(lines)}\r\n"
    return head.encode() + body


def by_botocore(url, timeout):
    config = Config(retries={"total_max_attempts": 1}, read_timeout=timeout, proxies={})
    client = boto3.client("bedrock-runtime", endpoint_url=url, config=config)
    client.converse(modelId=wire.CLAUDE, messages=[])


def by_anthropic(url, timeout):
    with anthropic.Anthropic(base_url=url, max_retries=0, timeout=timeout) as client:
        client.messages.create(model="claude", max_tokens=1, messages=[])


def by_httpx(url, timeout):
    httpx.post(url, content=b"{}", timeout=timeout, trust_env=False).raise_for_status()


def by_httpx2(url, timeout):
    httpx2.post(url, content=b"{}", timeout=timeout, trust_env=False).raise_for_status()


def by_urllib3(url, timeout):
    with urllib3.PoolManager(retries=0, timeout=timeout) as pool:
        ec.read_message(pool.request("POST", url, body=b"{}", preload_content=False), "anthropic")


def by_aiohttp(url, timeout):
    async def post():
        limit = aiohttp.ClientTimeout(timeout)
        async with aiohttp.ClientSession(timeout=limit, raise_for_status=True) as session:
            await (await session.post(url, data=b"{}")).read()

    asyncio.run(post())


def by_urllib(url, timeout):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, b"{}", timeout) as reply:
            reply.read()
    except urllib.error.HTTPError as error:
        error.close()
        raise


CLIENTS = [by_botocore, by_anthropic, by_httpx, by_httpx2, by_urllib3, by_aiohttp, by_urllib]
each_client = pytest.mark.parametrize("send", CLIENTS)


def raised(send, url, timeout=PATIENT):
    try:
        send(url, timeout)
    except Exception as error:
        return error
    pytest.fail("the request succeeded")


@each_client
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        pytest.param(b"", True, id="hangs up"),
        pytest.param(response(200, b" " * 99)[:-50], True, id="cut body"),
        pytest.param(None, True, id="silent"),
        pytest.param(response(429), True, id="429"),
        pytest.param(response(503, b"<html>"), True, id="503"),
        pytest.param(response(400), False, id="400"),
        pytest.param(response(403), False, id="403"),
        pytest.param(response(500, x_should_retry="false"), False, id="told not to"),
    ],
)
def test_every_library_gets_the_same_answer(send, answer, expected):
    with server(answer) as url:
        error = raised(send, url, HASTY if answer is None else PATIENT)
    assert ec.is_retryable(error) is expected


@each_client
def test_a_refused_connection_is_retryable(send):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert ec.is_retryable(raised(send, f"http://127.0.0.1:{closed.getsockname()[1]}", 1))


@each_client
def test_a_certificate_that_is_not_trusted_is_not_retryable(send, monkeypatch):
    def distrust(*_):
        raise ssl.SSLCertVerificationError(1, "certificate verify failed")

    monkeypatch.setattr(ssl.SSLSocket, "do_handshake", distrust)
    monkeypatch.setattr(ssl.SSLObject, "do_handshake", distrust)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        error = raised(send, f"https://127.0.0.1:{listener.getsockname()[1]}")
    assert not ec.is_retryable(error)


@pytest.mark.parametrize("status", [400, 401, 404, 408, 409, 413, 422, 429, 500, 501, 504, 529])
def test_it_agrees_with_the_anthropic_sdk(status):
    with anthropic.Anthropic(base_url="http://127.0.0.1:9") as client:
        for headers in ({}, {"x-should-retry": "true"}, {"x-should-retry": "false"}):
            request = httpx2.Request("POST", client.base_url)
            reply = httpx2.Response(status, headers=headers, json={}, request=request)
            error = client._make_status_error_from_response(reply)
            assert ec.is_retryable(error) == client._should_retry(reply)


@pytest.mark.parametrize(
    "code",
    standard.ThrottledRetryableChecker._THROTTLED_ERROR_CODES
    + standard.TransientRetryableChecker._TRANSIENT_ERROR_CODES,
)
def test_each_code_that_botocore_retries_is_retryable(code):
    parsed = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": 400}}
    assert ec.is_retryable(botocore.exceptions.ClientError(parsed, "Converse"))


@pytest.mark.parametrize("send", [by_anthropic, by_httpx, by_urllib3])
def test_a_spend_cap_is_not_retryable(send):
    cap = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
    with server(response(429, json.dumps({"type": "error", "error": cap}).encode())) as url:
        assert not ec.is_retryable(raised(send, url))


def caused(error, by):
    error.__cause__ = by
    return error


def test_a_wrapper_is_judged_by_its_cause_unless_it_has_a_verdict():
    assert ec.is_retryable(caused(RuntimeError(), by=ec.TruncatedStreamError()))
    assert not ec.is_retryable(caused(ec.StorageError(), by=ConnectionResetError()))
    assert not ec.is_retryable(caused(asyncio.CancelledError(), by=TimeoutError()))
    unrelated = KeyError()
    unrelated.__context__ = TimeoutError()
    assert not ec.is_retryable(caused(unrelated, by=unrelated))


def test_errors_that_need_no_server():
    for error in (
        socket.gaierror(),
        OSError(errno.ENETUNREACH, "unreachable"),
        http.client.IncompleteRead(b""),
        anthropic.RetryableError(),
    ):
        assert ec.is_retryable(error)
    for error in (
        ec.LimitError(),
        FileNotFoundError(errno.ENOENT, "absent"),
        KeyboardInterrupt(),
        botocore.exceptions.NoCredentialsError(),
        httpx.LocalProtocolError("illegal header value"),
    ):
        assert not ec.is_retryable(error)


def test_a_value_that_is_no_exception_is_refused():
    with pytest.raises(ec.ArgumentError, match="not 429"):
        ec.is_retryable(429)
