from eventcodec._repairs.rule cimport TurnRule
from eventcodec._repairs.turn cimport Turn

cdef class MessageFields(TurnRule):
    cpdef fit_turn(self, Turn turn)

cpdef bint is_decoded(object message) except -1
