"""The registry entry for Anthropic Messages."""

from eventcodec.apis.anthropic.errors import WORDINGS, read_error
from eventcodec.apis.anthropic.mapping import AnthropicMapping
from eventcodec.apis.anthropic.reader import API, read_ending, read_message
from eventcodec.apis.anthropic.wire import AnthropicWire
from eventcodec.apis.anthropic.writer import AnthropicDialect
from eventcodec.apis.base import Api

ANTHROPIC = Api(
    API,
    AnthropicWire,
    AnthropicMapping,
    read_message,
    read_ending,
    AnthropicDialect(),
    read_error=read_error,
    wordings=WORDINGS,
)
