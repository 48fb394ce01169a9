import cython

from eventcodec.apis.base cimport Wire
from eventcodec.framing.sse cimport SseReader
from eventcodec.jsontext cimport parse_json

cdef class AnthropicWire(Wire):
    cdef SseReader _events
    cdef Py_ssize_t _max_depth

    cpdef push(self, bytes chunk)
    cpdef dict read(self)
    cpdef dict end(self)

    @cython.locals(event=dict)
    cdef dict _event(self, bytes data)
