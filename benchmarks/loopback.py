"""An unchanged boto3 program's CPU per event over loopback, with and without `accelerate`.

Run `python -m benchmarks.loopback` from the repository root. The server is another process, so
its work is not counted. A figure covers the whole call, request included, and is the least of
several rounds in which the two clients take turns. The TLS scenario needs the `openssl` command.
"""

import asyncio
import json
import multiprocessing
import os
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import boto3
from aiobotocore.config import AioConfig
from aiobotocore.session import get_session
from botocore.config import Config

from benchmarks.workloads import converse_frames
from eventcodec.integrations.boto import accelerate


class Scenario(NamedTuple):
    name: str
    count: int = 20_000
    rounds: int = 7
    chunk_size: int | None = None  # None gives each frame an HTTP chunk of its own.
    pause: float = 0.0
    tls: bool = False
    asynchronous: bool = False


SCENARIOS = (
    Scenario("boto3, burst in 16 KiB chunks", chunk_size=16 * 1024),
    Scenario("boto3, burst with a chunk per frame"),
    Scenario("boto3, TLS burst with a record per frame", tls=True),
    Scenario("boto3, frames 5 ms apart", count=200, rounds=3, pause=0.005),
    Scenario("aiobotocore, burst in 16 KiB chunks", chunk_size=16 * 1024, asynchronous=True),
    Scenario("aiobotocore, burst with a chunk per frame", asynchronous=True),
)

REQUEST = {"modelId": "model", "messages": [{"role": "user", "content": [{"text": "Hello"}]}]}


def writes_for(scenario):
    """The body, as the pieces that the server hands to its socket."""
    pieces = converse_frames(scenario.count)
    if size := scenario.chunk_size:
        body = b"".join(pieces)
        pieces = [body[start : start + size] for start in range(0, len(body), size)]
    chunks = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""]]
    return chunks if scenario.tls or scenario.pause else [b"".join(chunks)]


def serve(scenario, certificate, parent):
    writes = writes_for(scenario)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.send_header("Content-Type", "application/vnd.amazon.eventstream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for data in writes:
                self.connection.sendall(data)
                if scenario.pause:
                    time.sleep(scenario.pause)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, Path(certificate).with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    parent.send(server.server_port)
    parent.poll(None)  # Until the parent closes its end, or dies.


def make_certificate(folder):
    path = Path(folder, "loopback.pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=loopback"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path.with_suffix(".key")]
    subprocess.run([*command.split(), *options, "-out", path], check=True, capture_output=True)
    return str(path)


@contextmanager
def server_for(scenario):
    """Starts the server, and gives the arguments for a client of it."""
    processes = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder:
        certificate = make_certificate(folder) if scenario.tls else None
        ours, theirs = processes.Pipe()
        process = processes.Process(target=serve, args=(scenario, certificate, theirs))
        process.start()
        theirs.close()
        try:
            yield {
                "service_name": "bedrock-runtime",
                "endpoint_url": f"{'https' if scenario.tls else 'http'}://127.0.0.1:{ours.recv()}",
                "verify": certificate,
                "region_name": "us-east-1",
                "aws_access_key_id": "dummy",
                "aws_secret_access_key": "dummy",
            }
        finally:
            ours.close()
            process.join()


def run_program(client):
    """The program under test. Gives its CPU seconds, and the text that it gathered."""
    start = time.process_time()
    pieces = []
    for event in client.converse_stream(**REQUEST)["stream"]:
        if "contentBlockDelta" in event:
            pieces.append(event["contentBlockDelta"]["delta"].get("text", ""))
    return time.process_time() - start, "".join(pieces)


async def run_async_program(client):
    start = time.process_time()
    pieces = []
    async for event in (await client.converse_stream(**REQUEST))["stream"]:
        if "contentBlockDelta" in event:
            pieces.append(event["contentBlockDelta"]["delta"].get("text", ""))
    return time.process_time() - start, "".join(pieces)


def run_rounds(settings, rounds):
    session = boto3.Session()
    stock, fast = (session.client(**settings, config=Config(proxies={})) for _ in range(2))
    accelerate(fast)
    try:
        return [(run_program(stock), run_program(fast)) for _ in range(rounds)]
    finally:
        stock.close()
        fast.close()


async def run_async_rounds(settings, rounds):
    session = get_session()
    async with (
        session.create_client(**settings, config=AioConfig(proxies={})) as stock,
        session.create_client(**settings, config=AioConfig(proxies={})) as fast,
    ):
        accelerate(fast)
        return [
            (await run_async_program(stock), await run_async_program(fast)) for _ in range(rounds)
        ]


def measure(scenario):
    """One row: the microseconds of client CPU per event, for each client."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with server_for(scenario) as settings:
        if scenario.asynchronous:
            rounds = asyncio.run(run_async_rounds(settings, scenario.rounds))
        else:
            rounds = run_rounds(settings, scenario.rounds)
    texts = {text for pair in rounds for _, text in pair}
    if len(texts) != 1 or "" in texts:
        raise AssertionError(f"the clients did not read the same text in: {scenario.name}")
    events = len(converse_frames(scenario.count))
    stock, fast = (min(runs)[0] / events * 1e6 for runs in zip(*rounds, strict=True))
    return {
        "scenario": scenario.name,
        "stock_us": round(stock, 3),
        "accelerated_us": round(fast, 3),
    }


def measure_all():
    return [measure(scenario) for scenario in SCENARIOS]


if __name__ == "__main__":
    for each in SCENARIOS:
        print(json.dumps(measure(each)), flush=True)
