import cython

from eventcodec._jsonscan cimport check_cost

cdef object _convert

@cython.final
cdef class DeltaDecoder:
    cdef object _schema, _decode

    cpdef decode(self, object payload, Py_ssize_t max_depth, long long max_size)
    cpdef convert(self, object value, dict rest)
