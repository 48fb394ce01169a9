import cython

from eventcodec._jsonscan cimport check_cost
from eventcodec._jsontext cimport is_well_formed

cdef frozenset _TAGS
cdef Py_ssize_t _MAX_DEPTH
cdef object _PLAIN_INT_BOUND, _encode, _decode
cdef long long ANY_SIZE

@cython.locals(text=bytes)
cpdef str pack(object value)

cpdef object unpack(str text)
cdef _check_depth(Py_ssize_t depth)

@cython.locals(members=dict, original=dict, items=list, position=Py_ssize_t)
cdef _escape(object value, Py_ssize_t depth, bint ill_formed)

cdef bint _has_plain_keys(dict members, bint ill_formed) except -1

@cython.locals(position=Py_ssize_t)
cdef _unescape(object value, Py_ssize_t depth)

cdef _restore(object tag, object body)
