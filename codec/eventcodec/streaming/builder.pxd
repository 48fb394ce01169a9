import cython

from eventcodec.apis.base cimport Mapping, Wire
from eventcodec.builder.reply cimport Reply
from eventcodec.framing.decoder cimport Decoder, as_bytes

cdef class MessageBuilder(Decoder):
    cdef Reply _reply
    cdef Wire _wire
    cdef Mapping _mapping
    cdef bint _wants_deltas

    @cython.locals(wire=Wire, mapping=Mapping)
    cdef _consume(self, object item, list out)

    cdef _conclude(self, list out)
    cdef _fail(self, object error)
