import cython

from eventcodec._jsontext cimport is_well_formed
from eventcodec._repairs.rule cimport BlockRule
from eventcodec._repairs.turn cimport Turn

cdef object NO_EXTRA, Reasoning, Text, ToolResult, astuple

cdef Py_ssize_t _MAX_DEPTH

cdef class Surrogates(BlockRule):
    cpdef fit(self, object block, object place, Turn turn)

@cython.locals(position=Py_ssize_t)
cpdef object well_formed(object value, Py_ssize_t depth=*)

@cython.locals(members=tuple)
cdef _with_mended_members(object value, Py_ssize_t depth)
