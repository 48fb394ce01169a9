import cython

cdef object Message

@cython.locals(system=list, messages=list, position=Py_ssize_t)
cpdef window_of(list entries)
