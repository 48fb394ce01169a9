import cython

from eventcodec.framing.eventstream cimport FrameReader
from eventcodec.integrations.boto.shapes cimport Shape, conform
from eventcodec.jsonscan cimport check_cost

cdef object _decode_json
cdef Py_ssize_t _MAX_DEPTH
cdef long long _MAX_SIZE

cdef class StockEvents:
    cdef FrameReader _frames
    cdef dict _shapes
    cdef Shape _shape
    cdef object _operation, _output, _parser, _decode_blob, _headers, _error, _stop_name
    cdef bint _is_invoke, _may_end
    cdef readonly bint is_over

    cpdef push(self, bytes chunk)

    @cython.locals(event=dict)
    cpdef dict read(self)

    cpdef dict end(self)

    @cython.locals(shape=Shape)
    cdef dict _event(self, bytes payload)

    cdef dict _ask_botocore(self, bytes payload)
    cdef bint _allows_end(self, dict event) except -1
    cdef bint _is_last(self, dict event) except -1
