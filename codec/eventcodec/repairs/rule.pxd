import cython

cdef object ToolResult

@cython.locals(position=Py_ssize_t, content=list, changed=bint)
cpdef bint fit_blocks(object fit, object types, list blocks, object place, object turn) except -1
