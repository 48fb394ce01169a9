from eventcodec.jsontext cimport is_well_formed

cdef frozenset _TAGS
cdef Py_ssize_t _MAX_DEPTH, _LONGEST_PLAIN_INT
cdef object _encode, _decode

cpdef str pack(object value)
cpdef object unpack(str text)
cdef _check_depth(Py_ssize_t depth)
cdef _escape(object value, Py_ssize_t depth)
cdef _unescape(object value, Py_ssize_t depth)
cdef _restore(object tag, object body, Py_ssize_t depth)
