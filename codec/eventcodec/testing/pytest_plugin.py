"""The fixtures. Pytest loads this in every run, so the server loads on first use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from eventcodec.testing._server import FakeBedrock, FakeService


@pytest.fixture
def fake_service() -> Iterator[FakeService]:
    """A running `FakeService` with an empty script. Add replies with `.queue(...)`."""
    from eventcodec.testing._server import FakeService

    with FakeService() as server:
        yield server


@pytest.fixture
def fake_bedrock() -> Iterator[FakeBedrock]:
    """A running `FakeBedrock` with an empty script. Add replies with `.queue(...)`."""
    from eventcodec.testing._server import FakeBedrock

    with FakeBedrock() as server:
        yield server
