"""The registry entry for Converse."""

from eventcodec.apis.base import Api
from eventcodec.apis.converse.reader import API, read_ending, read_message
from eventcodec.apis.converse.stream_in import STREAM
from eventcodec.apis.converse.writer import ConverseDialect

CONVERSE = Api(
    API,
    STREAM,
    read_message,
    read_ending,
    ConverseDialect(),
    names_model=False,
)
