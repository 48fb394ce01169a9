from eventcodec.frozen cimport private_copy
from eventcodec._jsontext cimport measure_object, parse_json, write_json

cdef object astuple, force_setattr
cdef frozenset _RESULT_KINDS, _BLOCK_KINDS

cpdef bint _is_optional_text(object value) except -1
cdef bint _is_count(object value) except -1
cpdef settle_extra(object owner)
cdef _settle_extra(object owner, object extra)
cdef _settle_content(object owner, object content, frozenset kinds)
cpdef dict parse_arguments(object arguments, Py_ssize_t max_depth, long long max_size=*)
cpdef bint is_json_object(object arguments, Py_ssize_t max_depth) except -1
