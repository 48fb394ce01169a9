import cython

from eventcodec._repairs.rule cimport Rule, TurnRule
from eventcodec._repairs.turn cimport Turn, is_blank

cdef object Media, Text, ToolResult

cdef class Instructions(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)

cdef class Blanks(TurnRule):
    cpdef fit_turn(self, Turn turn)

cdef class Alternation(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)

    cdef str _last_role(self)

    @cython.locals(current=Turn)
    cdef _add_user(self, Turn turn)

    cdef Turn _begin_user(self, Turn turn)
    cdef _add_assistant(self, Turn turn)
