import cython

from eventcodec.history.repairs.context cimport Context, Turn

cdef object Media, Native, Text, ToolResult

@cython.final
cdef class Shape:
    cdef Context _context
    cdef list _turns
    cdef bint _has_text

    @cython.locals(turn=Turn)
    cpdef list arrange(self, list turns)

    @cython.locals(last=Turn)
    cdef _last_role(self)

    @cython.locals(context=Context, blocks=list, current=Turn, has_document=bint)
    cdef _add_user(self, Turn turn)

    cdef Turn _begin_user(self, Turn turn)
    cdef _add_assistant(self, Turn turn)

cdef bint _may_follow_results(object block, Context context) except -1
