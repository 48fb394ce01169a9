import cython

from eventcodec._jsontext cimport is_well_formed
from eventcodec._repairs.rule cimport TurnRule
from eventcodec._repairs.turn cimport Turn, is_blank, is_reasoning, is_signed

cdef object OMITTED, Reasoning, RedactedReasoning

cdef class Issuers(TurnRule):
    @cython.locals(position=Py_ssize_t)
    cpdef fit_turn(self, Turn turn)

    cdef _problem(self, object block, Turn turn)
    cdef _refusal(self, object block, Turn turn)

cdef bint _is_sendable(object reasoning) except -1

cdef class Resets(TurnRule):
    cpdef fit_turn(self, Turn turn)
