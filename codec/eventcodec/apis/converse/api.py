"""The registry entry for Converse."""

from eventcodec.apis.base import Api
from eventcodec.apis.converse.errors import WORDINGS
from eventcodec.apis.converse.mapping import ConverseMapping
from eventcodec.apis.converse.reader import API, read_ending, read_message
from eventcodec.apis.converse.wire import ConverseWire
from eventcodec.apis.converse.writer import ConverseDialect

CONVERSE = Api(
    API,
    ConverseWire,
    ConverseMapping,
    read_message,
    read_ending,
    ConverseDialect(),
    names_model=False,
    wordings=WORDINGS,
)
