import cython

cdef int _PLAIN, _STRUCTURE, _UNION, _LIST, _BLOB, _OTHER

@cython.final
cdef class Shape:
    cdef str name
    cdef int kind
    cdef list members

@cython.locals(kind=int, fields=dict, known=dict, member=Shape, plain=bint)
cpdef object conform(Shape shape, object value, object decode_blob)
