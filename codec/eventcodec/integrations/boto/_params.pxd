import cython

cdef int _MAX_DEPTH
cdef object _LARGEST_FLOAT
cdef int _STRING, _STRUCTURE, _UNION, _LIST, _MAP, _DOCUMENT, _BLOB, _INTEGER, _FLOAT, _BOOLEAN
cdef int _OTHER

@cython.final
cdef class ParamShape:
    cdef object model, minimum
    cdef int kind
    cdef bint is_required
    cdef Py_ssize_t required_count, min_length
    cdef dict members
    cdef ParamShape key, item

    cdef ParamShape load_member(self, str name, bint in_url)

@cython.final
cdef class OperationInput:
    cdef ParamShape _shape
    cdef readonly list url_names

@cython.locals(kind=int, is_list=bint, is_number=bint)
cdef bint _is_regular(ParamShape shape, object value, int depth) except -1

@cython.locals(missing=Py_ssize_t, member=ParamShape)
cdef bint _has_regular_members(ParamShape shape, dict fields, int depth) except -1

cdef bint _has_regular_items(ParamShape shape, object items, int depth) except -1
cdef bint _has_regular_entries(ParamShape shape, dict entries, int depth) except -1

@cython.locals(fields=dict)
cdef bint _is_regular_document(object value, int depth) except -1

cdef bint _is_finite(object number) except -1
