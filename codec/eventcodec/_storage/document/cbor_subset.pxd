import cython

cdef int _BYTES, _TEXT, _MAP, _TAG, _BREAK, _MAX_DEPTH
cdef unsigned int _ONE_BYTE, _EIGHT_BYTES, _INDEFINITE

@cython.locals(
    head=cython.uchar,
    kind=int,
    size=cython.ulonglong,
    position=Py_ssize_t,
    offset=Py_ssize_t,
    _=cython.ulonglong,
)
cdef Py_ssize_t _end_of_item(bytes data, Py_ssize_t start, int depth) except -1

@cython.locals(end=Py_ssize_t)
cdef Py_ssize_t _end_of_member(bytes data, Py_ssize_t start, int depth, int container) except -1
