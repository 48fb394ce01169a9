import threading

import pytest

from eventcodec.integrations.boto import accelerate
from tests.integrations.loopback import Server


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="module")
def stock(server):
    client = server.boto()
    yield client
    client.close()


@pytest.fixture(scope="module")
def fast(server):
    client = accelerate(server.boto())
    yield client
    client.close()


@pytest.fixture
def gate():
    """Holds the server in mid-reply until it is set."""
    event = threading.Event()
    yield event
    event.set()
