"""The fake service on a loopback socket."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Thread
from typing import Any, Self

from eventcodec import ArgumentError
from eventcodec.errors import excerpt
from eventcodec.testing._addresses import read_address, server_segment, without_credentials
from eventcodec.testing._apis.base import Response
from eventcodec.testing._apis.registry import boto3_client
from eventcodec.testing._script import Answer, RecordedRequest, Responder, Scripted
from eventcodec.testing._service import Service

_LARGEST_BODY = 64 * 1024 * 1024
_SECONDS_TO_NOTICE_CLOSE = 0.01


class FakeService:
    """A loopback server that the vendors' real clients talk to. Use it in a `with` block.

    Each accepted request gets the next of `replies`. A function of the request may stand in for one
    of them, or for them all. A request that the service would reject gets the service's own error
    and uses up no reply. `strict=False` accepts every request.
    """

    _NAME = "FakeService"

    def __init__(self, replies: Iterable[Scripted] | Scripted = (), *, strict: bool = True) -> None:
        self._service = Service(self._NAME, strict)
        self._server: _Server | None = None
        if callable(replies):
            self.answer_with(replies)
        else:
            self._service.queue([replies] if isinstance(replies, Answer) else replies)

    def __enter__(self) -> Self:
        if self._server is not None:
            raise ArgumentError(f"this {self._NAME} is already running")
        self._server = _Server(self._service)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None

    @property
    def url(self) -> str:
        """The `endpoint_url` for boto3, and the `base_url` for other clients."""
        if self._server is None:
            raise ArgumentError(f"{self._NAME} runs only inside its `with` block")
        return f"http://127.0.0.1:{self._server.server_address[1]}"

    def url_for(self, server: str) -> str:
        """A `base_url` at which the fake acts as `server`, such as "groq" or "openrouter"."""
        return self.url + server_segment(server)

    @property
    def requests(self) -> list[RecordedRequest]:
        """The requests so far, in order, rejected ones included."""
        return list(self._service.requests)

    def queue(self, *replies: Scripted) -> None:
        """Add replies to the end of the script."""
        self._service.queue(replies)

    def answer_with(self, responder: Responder) -> None:
        """Have a function answer every request for which no reply is queued."""
        if not callable(responder):
            raise ArgumentError(f"answer_with takes a function, not {excerpt(responder)}")
        self._service.responder = responder


class FakeBedrock(FakeService):
    """A `FakeService` that also makes its own boto3 client."""

    _NAME = "FakeBedrock"

    def boto3_client(self) -> Any:
        """A `bedrock-runtime` client for this server, with dummy keys, no proxy and no retries."""
        return boto3_client(self.url)


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, service: Service) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.service = service
        self.stopping = Event()
        self._connections: set[socket.socket] = set()
        Thread(target=self.serve_forever, args=[_SECONDS_TO_NOTICE_CLOSE], daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def stop(self) -> None:
        self.stopping.set()
        self.shutdown()
        for connection in self._connections.copy():  # Kept alive, they would still be answered.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # A client may hang up in mid-stream.
            super().handle()

    def do_POST(self) -> None:
        service, length = self.server.service, self.headers.get("Content-Length", "")
        address = read_address(self.path)
        if not length.isdecimal():
            self._send_last(service.refuse(address, 411, "needs a Content-Length"))
        elif float(length) > _LARGEST_BODY:
            self._send_last(service.refuse(address, 413, f"takes at most {_LARGEST_BODY} bytes"))
        else:
            headers = without_credentials(self.headers.items())
            self._send(service.respond(address, headers, self.rfile.read(int(length))))

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded instead."""

    def _send_last(self, response: Response) -> None:
        """With a body left unread, the connection is of no further use."""
        self._send(response._replace(headers={**response.headers, "Connection": "close"}))

    def _send(self, response: Response) -> None:
        body = response.body
        if isinstance(body, bytes):
            self._pause(response.delay)
            self._send_head(response, {"Content-Length": str(len(body))})
            self.wfile.write(body[: len(body) // 2] if response.is_dropped else body)
        else:
            self._send_head(response, {"Transfer-Encoding": "chunked"})
            for number, chunk in enumerate(body):
                self._pause(response.delay if number else 0)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not response.is_dropped:
                self.wfile.write(b"0\r\n\r\n")
        # A close, not a reset: that could discard the events which are meant to arrive.
        self.close_connection |= response.is_dropped

    def _send_head(self, response: Response, framing: dict[str, str]) -> None:
        self.send_response(response.status)
        for name, value in (response.headers | framing).items():
            self.send_header(name, value)
        self.end_headers()

    def _pause(self, seconds: float) -> None:
        if self.server.stopping.wait(seconds):
            raise ConnectionAbortedError
