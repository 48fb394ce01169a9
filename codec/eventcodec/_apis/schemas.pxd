import cython

from eventcodec._jsonscan cimport check_cost

cdef object _convert
cdef Py_ssize_t _SMALL_PAYLOAD, _SHALLOW_PAYLOAD

@cython.final
cdef class DeltaDecoder:
    cdef object _schema, _decode
    cdef bint _may_recurse

    cpdef decode(self, bytes payload, Py_ssize_t max_depth, long long max_size)
    cpdef fit(self, object value)
    cpdef convert(self, dict value, dict rest)
