import cython

from eventcodec.apis.anthropic.errors cimport is_error
from eventcodec.apis.base cimport Wire
from eventcodec.apis.shapes cimport Fitter
from eventcodec.framing.sse cimport SseReader
from eventcodec.jsontext cimport parse_json

cdef Fitter _BLOCK_DELTA

cdef class AnthropicWire(Wire):
    cdef SseReader _events
    cdef bint _has_stopped

    cdef push(self, bytes chunk)
    cdef read(self)
    cdef end(self)

    @cython.locals(event=dict, name=bytes)
    cdef dict _event(self, bytes data)

    cdef _check_skipped(self)

cpdef decode_delta(bytes data, Py_ssize_t max_depth, long long max_size)
