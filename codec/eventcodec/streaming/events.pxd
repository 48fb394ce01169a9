import cython

from eventcodec.apis.base cimport Wire
from eventcodec.framing.decoder cimport Decoder, as_bytes

cdef class EventDecoderCore(Decoder):
    cdef Wire _wire

    @cython.locals(wire=Wire)
    cdef _consume(self, object item, list out)

    cdef _conclude(self, list out)
