"""The registry entry for Anthropic Messages."""

from eventcodec.apis.anthropic.reader import API, read_ending, read_message
from eventcodec.apis.anthropic.stream_in import STREAM
from eventcodec.apis.anthropic.writer import AnthropicDialect
from eventcodec.apis.base import Api

ANTHROPIC = Api(API, STREAM, read_message, read_ending, AnthropicDialect())
