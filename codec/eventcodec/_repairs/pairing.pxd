import cython

from eventcodec._repairs.rule cimport Rule, Seen
from eventcodec._repairs.turn cimport Turn

cdef object ToolCall, ToolResult

cdef class Pairing(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)

    @cython.locals(reply=Turn, answers=list)
    cdef _pair(self, list paired)

    @cython.locals(turn=Turn, gathered=Turn)
    cdef _gather(self, Turn reply, list answers, dict awaited, list paired)

    @cython.locals(turn=Turn, user=Turn, last_user=Turn)
    cdef _merge(self, Turn reply, list answers, dict awaited, list paired)

    @cython.locals(position=Py_ssize_t, used_ids=Seen)
    cdef _await_calls(self, Turn reply, dict awaited)

    cdef _place_blocks(self, Turn turn, dict awaited, list results, list others)

    @cython.locals(sent_ids=list)
    cdef _place_result(self, object result, Turn turn, dict awaited, list results, list others)

    cdef _invent_results(self, Turn reply, dict awaited, list results)
