import cython

from eventcodec.jsontext cimport is_well_formed

cdef object NO_EXTRA

cdef Py_ssize_t _MAX_DEPTH

@cython.locals(position=Py_ssize_t, changed=bint, mended=dict)
cpdef object well_formed(object value, Py_ssize_t depth=*)
