import cython

from eventcodec._jsonscan cimport check_cost, skeleton_of, structure_size

cdef object _decode, _skip, _find_large_number
cdef Py_ssize_t _VALUE_SIZE, _CONTAINER_SIZE, _ALWAYS_PRINTABLE

cpdef object parse_json(object text, Py_ssize_t max_depth, long long max_size=*)

@cython.locals(data=bytes, skeleton=bytes, size=cython.longlong)
cpdef Py_ssize_t measure_object(str text, Py_ssize_t max_depth, long long max_size) except -2

cpdef Py_ssize_t text_size(str text) except -1

@cython.locals(size=Py_ssize_t)
cpdef Py_ssize_t weigh(object value, Py_ssize_t max_depth, Py_ssize_t depth=*) except -1

cpdef str write_json(object value)
cpdef bint is_well_formed(object text) except -1
cpdef str mend_surrogates(object text, str errors)

@cython.locals(copy=dict)
cpdef object copy_plain(object value, Py_ssize_t max_depth, Py_ssize_t depth=*)

cpdef str plain_text(object text)
cpdef object copy_json(object value, Py_ssize_t max_depth)
