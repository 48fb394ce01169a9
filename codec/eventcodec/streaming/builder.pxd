import cython

from eventcodec.apis.base cimport Mapping, Wire
from eventcodec.builder.reply cimport Reply
from eventcodec.framing.decoder cimport Decoder, as_bytes
from eventcodec.streaming.origin cimport make_origin

cdef class BuilderCore(Decoder):
    cdef Reply _reply
    cdef Wire _wire
    cdef Mapping _mapping
    cdef bint _wants_deltas

    @cython.locals(wire=Wire, mapping=Mapping)
    cdef _consume(self, object item, list out)

    cdef _conclude(self, list out)
    cdef bint _is_over(self) except -1
    cdef _fail(self, object error)
