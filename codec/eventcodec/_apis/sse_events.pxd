import cython

from eventcodec._apis.stream_in cimport EventReader
from eventcodec._framing.sse cimport SseReader
from eventcodec._jsontext cimport parse_json

cpdef bint is_error(dict event) except -1
cpdef bint is_filler(dict event) except -1

cdef class SseEventReader(EventReader):
    cdef SseReader events
    cdef bint has_stopped

    cdef bint is_named_as_delta(self) except -1
    cdef push(self, bytes chunk)
    cdef bytes read(self)
    cdef dict end(self)

    @cython.locals(event=dict, name=bytes)
    cpdef dict parse(self, bytes payload)

    cdef _check_skipped(self)
