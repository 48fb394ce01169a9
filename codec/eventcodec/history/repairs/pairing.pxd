import cython

from eventcodec.history.repairs.context cimport Context, Turn

cdef object ToolCall, ToolResult

@cython.final
cdef class Pairing:
    cdef Context _context
    cdef object _is_legal_id
    cdef set _used_ids
    cdef dict _remapped, _awaited
    cdef Turn _caller

    @cython.locals(turn=Turn, paired=list, answers=list)
    cpdef list pair(self, list turns)

    @cython.locals(blocks=list, position=Py_ssize_t, sent_ids=list)
    cdef _await_calls(self, Turn turn)

    @cython.locals(context=Context, results=list, others=list, turn=Turn, user=Turn,
                   last_user=Turn)
    cdef _answer(self, list answers, list paired)

    @cython.locals(context=Context, sent_ids=list)
    cdef _place_result(self, object result, Turn turn, list results, list others)

    @cython.locals(context=Context, sent_ids=list)
    cdef _invent_results(self, list results)
