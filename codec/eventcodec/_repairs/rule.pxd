import cython

from eventcodec._repairs.turn cimport Turn, kinds_of

cdef object ToolResult

@cython.final
cdef class Seen:
    cdef set _own
    cdef Seen _earlier

    cpdef add(self, object item)
    cpdef bint has(self, object item) except -1

cdef class Rule:
    cdef dict __dict__
    cdef public object target
    cdef public list repairs, held

    cpdef list run(self, list turns, bint final)

cdef class TurnRule(Rule):
    @cython.locals(turn=Turn, kinds=long)
    cpdef list run(self, list turns, bint final)

    cpdef fit_turn(self, Turn turn)

cdef class BlockRule(TurnRule):
    cpdef fit_turn(self, Turn turn)

    @cython.locals(position=Py_ssize_t, content=list, changed=bint)
    cdef bint _fit_blocks(self, list blocks, long kinds, object place, Turn turn) except -1

    cpdef fit(self, object block, object place, Turn turn)

@cython.final
cdef class Pass:
    cdef list _rules

    @cython.locals(rule=Rule)
    cpdef list run(self, list turns)

    @cython.locals(rule=Rule, turns=list, repairs=list, has_work=bint)
    cpdef tuple end(self, bint may_resume)
