"""The fake service on a loopback socket."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, Self

from eventcodec import ArgumentError
from eventcodec.testing._apis.base import Response
from eventcodec.testing._apis.registry import boto3_client, nearest_api
from eventcodec.testing._script import HttpError, RecordedRequest, Scripted
from eventcodec.testing._service import Service

_LARGEST_BODY = 64 * 1024 * 1024
_SECONDS_TO_NOTICE_CLOSE = 0.01


class FakeBedrock:
    """A loopback server that real boto3 and Anthropic clients talk to. Use it in a `with` block.

    Each accepted request gets the next of `replies`. A request that the service would reject gets
    the service's own 400 and uses up no reply. `strict=False` accepts every request.
    """

    def __init__(self, replies: Iterable[Scripted] | Scripted = (), *, strict: bool = True) -> None:
        self._service = Service(strict)
        self._service.queue([replies] if isinstance(replies, Scripted) else replies)
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        if self._server is not None:
            raise ArgumentError("this FakeBedrock is already running")
        self._server = _Server(self._service)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None

    @property
    def url(self) -> str:
        """The `endpoint_url` for boto3, and the `base_url` for Anthropic's clients."""
        if self._server is None:
            raise ArgumentError("FakeBedrock runs only inside its `with` block")
        return f"http://127.0.0.1:{self._server.server_address[1]}"

    @property
    def requests(self) -> list[RecordedRequest]:
        """The requests so far, in order, rejected ones included."""
        return list(self._service.requests)

    def queue(self, *replies: Scripted) -> None:
        """Add replies to the end of the script."""
        self._service.queue(replies)

    def boto3_client(self) -> Any:
        """A `bedrock-runtime` client for this server, with dummy keys, no proxy and no retries."""
        return boto3_client(self.url)


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, service: Service) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.service = service
        self._connections: set[socket.socket] = set()
        Thread(target=self.serve_forever, args=[_SECONDS_TO_NOTICE_CLOSE], daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def stop(self) -> None:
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
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            self._reject_unread(HttpError(411, "FakeBedrock needs a Content-Length"))
        elif float(length) > _LARGEST_BODY:
            self._reject_unread(HttpError(413, f"FakeBedrock takes at most {_LARGEST_BODY} bytes"))
        else:
            headers = {name.lower(): value for name, value in self.headers.items()}
            content = self.rfile.read(int(length))
            self._send(self.server.service.respond(self.path, headers, content))

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded instead."""

    def _reject_unread(self, error: HttpError) -> None:
        status, headers, body = nearest_api(self.path).error_response(error)
        self._send(Response(status, {**headers, "Connection": "close"}, body))

    def _send(self, response: Response) -> None:
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in (*response.body, b""):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
