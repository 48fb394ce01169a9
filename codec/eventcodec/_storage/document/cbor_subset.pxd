import cython

cdef int _BYTES, _TEXT, _ARRAY, _MAP, _TAG, _INDEFINITE, _BREAK, _MAX_DEPTH
cdef dict _WIDTHS

@cython.locals(kind=int, position=Py_ssize_t)
cdef Py_ssize_t _end_of_item(bytes data, Py_ssize_t start, int depth) except -1

@cython.locals(end=Py_ssize_t)
cdef Py_ssize_t _end_of_member(bytes data, Py_ssize_t start, int depth, int container) except -1
