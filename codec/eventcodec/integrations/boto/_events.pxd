import cython

from eventcodec._framing.eventstream cimport FrameReader
from eventcodec._jsonscan cimport check_cost

cdef object _decode_json
cdef Py_ssize_t _MAX_DEPTH
cdef long long _MAX_SIZE
cdef int _PLAIN, _STRUCTURE, _UNION, _LIST, _BLOB, _OTHER

@cython.final
cdef class ServiceShape:
    cdef str name
    cdef int kind
    cdef list members

@cython.locals(kind=int, fields=dict, known=dict, member=ServiceShape, plain=bint)
cdef object _conform(ServiceShape shape, object value, object decode_blob)

cdef class EndWatch:
    cdef readonly bint may_end, is_over

    cdef see(self, dict event)

cdef class InvokeEndWatch(EndWatch):
    cdef object _family
    cdef bytes _stop_name

    cdef see(self, dict event)
    cdef bint _allows_end(self, bytes data) except -1

cdef class StockEvents:
    cdef readonly EndWatch watch
    cdef FrameReader _frames
    cdef dict _shapes
    cdef ServiceShape _shape
    cdef object _operation, _output, _parser, _decode_blob, _headers, _error

    cpdef push(self, bytes chunk)

    @cython.locals(event=dict)
    cpdef dict read(self)

    cpdef dict end(self)

    @cython.locals(shape=ServiceShape)
    cdef dict _event(self, bytes payload)

    cdef dict _ask_botocore(self, bytes payload)
