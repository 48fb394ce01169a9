import cython

from eventcodec._jsontext cimport measure_object, text_size, weigh

cdef object Citation, Struct, astuple
cdef Py_ssize_t _BLOCK_SIZE, _WRAPPING

@cython.final
cdef class Allowance:
    cdef object _limits
    cdef Py_ssize_t _max_depth
    cdef long long _left

    cdef spend(self, long long size)
    cdef spend_on_data(self, object value)
    cdef spend_on_block(self, object block)
    cdef spend_on_citation(self, object citation)

    @cython.locals(size=cython.longlong)
    cdef bint spend_on_input(self, str arguments) except -1

    cdef Py_ssize_t size_of_input(self, str arguments) except -2

@cython.locals(size=Py_ssize_t)
cdef Py_ssize_t _size_of(tuple fields, Py_ssize_t max_depth) except -1
