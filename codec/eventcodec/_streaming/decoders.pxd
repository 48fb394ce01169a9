import cython

from eventcodec._apis.stream_in cimport Assembler, EventReader
from eventcodec._builder.message_draft cimport MessageDraft
from eventcodec._framing.decoder cimport Decoder, as_bytes
from eventcodec._streaming.origin cimport make_origin

cdef class EventDecoderCore(Decoder):
    cdef EventReader _reader
    cdef list _events

    @cython.locals(reader=EventReader, payload=bytes)
    cdef _consume(self, object item)

    cdef _conclude(self)
    cdef list _take_decoded(self)

cdef class BuilderCore(Decoder):
    cdef MessageDraft _draft
    cdef EventReader _reader
    cdef Assembler _assembler

    @cython.locals(reader=EventReader, assembler=Assembler, payload=bytes)
    cdef _consume(self, object item)

    cdef _conclude(self)
    cdef list _take_decoded(self)
    cdef bint _is_over(self) except -1
    cdef _fail(self, object error)
