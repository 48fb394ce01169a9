import cython

cdef Py_ssize_t _WINDOW
cdef object _BACKSLASH

@cython.locals(length=cython.longlong)
cpdef check_cost(object text, Py_ssize_t max_depth, long long max_size)

@cython.locals(parts=list, pieces=list, start=Py_ssize_t, in_string=Py_ssize_t)
cpdef bytes skeleton_of(object text)

@cython.locals(steps=bytes, values=cython.longlong, size=cython.longlong)
cpdef Py_ssize_t structure_size(bytes skeleton, Py_ssize_t max_depth, long long max_size) except -1

cdef Py_ssize_t _count_openings(object text) except -1
