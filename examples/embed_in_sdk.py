"""eventcodec inside another SDK, which keeps its own transport, types and errors.

MessageBuilder does no I/O: give it bytes as they come, and it gives back deltas.
"""

from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import eventcodec as ec
from eventcodec.testing import FakeBedrock, MidStreamError, Reply

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@dataclass
class ChatError(Exception):
    reason: str
    can_retry: bool


class Chat:
    """The SDK's public face. Its users never see eventcodec."""

    def __init__(self, endpoint):
        self._host = urlsplit(endpoint).netloc
        self._history = []

    def say(self, text):
        """Yield the reply's text as it arrives. A failed turn leaves the chat as it was."""
        history = [*self._history, ec.Message.user(text)]
        builder = ec.MessageBuilder("converse", model=MODEL)
        try:
            for chunk in self._post(ec.replay(history, "converse", model=MODEL).json()):
                for delta in builder.feed(chunk):
                    if isinstance(delta, ec.TextDelta):
                        yield delta.text
            self._history = [*history, builder.finish()]  # Raises unless the stop event came.
        except ec.StreamError as error:
            raise ChatError(str(error), error.retryable) from error

    def _post(self, body):
        with closing(HTTPConnection(self._host, timeout=30)) as connection:
            connection.request("POST", f"/model/{quote(MODEL)}/converse-stream", body)
            response = connection.getresponse()
            if response.status != 200:
                raise ChatError(response.read().decode(), response.status in (429, 500, 503))
            yield from iter(response.read1, b"")


ANSWER = ec.Message.assistant(ec.Reasoning("A greeting."), "Hello! How can I help you today?")

with FakeBedrock([Reply(ANSWER, fault=MidStreamError()), ANSWER, "Goodbye."]) as fake:
    chat = Chat(fake.url)
    for text in ("Hello", "Hello", "Bye"):
        try:
            print(f"{text} -> {''.join(chat.say(text))}")
        except ChatError as error:
            print(f"{text} -> failed with {error.reason} (can retry: {error.can_retry})")
