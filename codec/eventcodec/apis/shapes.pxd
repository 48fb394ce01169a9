import cython

cdef object _convert

@cython.final
cdef class Fitter:
    cdef object _shape, _decode

    cpdef decode(self, object payload)
    cpdef fit(self, object value, dict rest)
