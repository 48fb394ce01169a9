import cython

cdef object _decode, _encode
cdef Py_ssize_t _VALUE_OVERHEAD, _ALWAYS_PRINTABLE

cpdef object parse_json(object text, Py_ssize_t max_depth)

@cython.locals(size=Py_ssize_t)
cpdef Py_ssize_t weigh(object value, Py_ssize_t max_depth, Py_ssize_t depth=*) except -1

cpdef str write_json(object value)
cpdef bint is_well_formed(object text) except -1
cpdef str mend_surrogates(object text, str errors)

@cython.locals(copy=dict)
cpdef object copy_plain(object value, Py_ssize_t max_depth, Py_ssize_t depth=*)
