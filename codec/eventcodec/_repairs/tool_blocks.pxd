import cython

from eventcodec.message cimport parse_arguments
from eventcodec._repairs.rule cimport BlockRule, TurnRule
from eventcodec._repairs.surrogates cimport well_formed
from eventcodec._repairs.turn cimport Turn, is_blank

cdef object ToolCall, ToolResult, _find_illegal
cdef Py_ssize_t _LONGEST_INT

cpdef legal_name(object name, Py_ssize_t longest)

cdef class Calls(BlockRule):
    cpdef fit(self, object block, object place, Turn turn)
    cdef _fit_input(self, object call, Turn turn)

cdef class JsonValues(BlockRule):
    cpdef fit(self, object block, object place, Turn turn)

cdef class Results(TurnRule):
    @cython.locals(position=Py_ssize_t)
    cpdef fit_turn(self, Turn turn)

    cdef _fit_result(self, object result, Turn turn)

cdef bint _is_plain(object value, bint blank_keys, Py_ssize_t depth) except -1
