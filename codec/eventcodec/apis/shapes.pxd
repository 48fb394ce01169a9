import cython

from eventcodec.jsonscan cimport check_cost

cdef object _convert

@cython.final
cdef class Fitter:
    cdef object _shape, _decode

    cpdef decode(self, object payload, Py_ssize_t max_depth, long long max_size)
    cpdef fit(self, object value, dict rest)
