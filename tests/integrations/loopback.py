"""A loopback server that sends exactly the bytes that it is given, exactly when it is told to."""

import select
import socket
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
from aiobotocore.config import AioConfig
from aiobotocore.session import get_session
from botocore.config import Config

from tests.wire import CLAUDE

FRAMES = "application/vnd.amazon.eventstream"
SSE = "text/event-stream; charset=utf-8"
DROP = object()
"""A step that drops the connection."""

_SETTINGS = {"retries": {"total_max_attempts": 1}, "read_timeout": 5, "proxies": {}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heads.append((self.path, self.headers))
        self.server.sockets.append(self.connection)
        steps, status, headers, chunked = self.server.replies[0]
        if len(self.server.replies) > 1:
            del self.server.replies[0]
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if chunked:
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", sum(len(s) for s in steps if type(s) is bytes))
        self.end_headers()
        for step in steps:
            if step is DROP or (isinstance(step, threading.Event) and not step.wait(10)):
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            if type(step) is bytes and step:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step) if chunked else step)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections = 0
        self.requests = []
        self.heads = []  # The path and headers of each request.
        self.sockets = []  # The connection of each request.
        self.replies = []

    def play(self, *steps, status=200, content_type=FRAMES, headers=(), chunked=True):
        """Set the reply. A step is a chunk, a `threading.Event` to wait for, or `DROP`."""
        self.replies = [(steps, status, {"Content-Type": content_type, **dict(headers)}, chunked)]

    def play_in_turn(self, *bodies):
        self.replies = [([body], 200, {"Content-Type": FRAMES}, True) for body in bodies]

    def fail_first(self, status, headers=()):
        """Put an HTTP error ahead of the reply."""
        head = {"Content-Type": "application/json", **dict(headers)}
        self.replies.insert(0, ([b'{"message": "No."}'], status, head, False))

    def sees_hang_up(self):
        """Whether the client closes the last request's connection, while its reply is held."""
        connection = self.sockets[-1]
        if not select.select([connection], [], [], 5)[0]:
            return False
        with suppress(ConnectionError):
            return connection.recv(1, socket.MSG_PEEK) == b""
        return True

    def boto(self):
        return _session().client(
            "bedrock-runtime", endpoint_url=self.url, config=Config(**_SETTINGS)
        )

    def aioboto(self, **settings):
        return _async_session().create_client(
            "bedrock-runtime", endpoint_url=self.url, config=AioConfig(**_SETTINGS, **settings)
        )


_session = cache(boto3.Session)
_async_session = cache(get_session)


def call(client, api="converse"):
    """Start a streaming call. With aiobotocore, await the result."""
    if api == "invoke":
        return client.invoke_model_with_response_stream(modelId=CLAUDE, body=b"{}")
    messages = [{"role": "user", "content": [{"text": "Hello"}]}]
    return client.converse_stream(modelId=CLAUDE, messages=messages)


def stream_in(response):
    return response.get("stream") or response["body"]
