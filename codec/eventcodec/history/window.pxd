import cython

cdef object Message

@cython.locals(instructions=list, markers=list, position=Py_ssize_t)
cpdef window_of(list entries)
