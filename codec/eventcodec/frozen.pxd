import cython

cdef Py_ssize_t _MAX_DEPTH

@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class _Unshared:
    cdef object value

@cython.locals(marked=_Unshared)
cpdef unshared(object value)

@cython.locals(marked=_Unshared)
cpdef private_copy(object value)

@cython.locals(members=dict, items=list)
cdef _copy(object value, Py_ssize_t depth)
