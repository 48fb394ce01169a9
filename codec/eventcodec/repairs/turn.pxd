import cython

cdef object NO_EXTRA, Media, Reasoning, RedactedReasoning, Text, ToolCall, ToolResult

@cython.final
cdef class Turn:
    cdef public object position, message, origin, members
    cdef public str place, role
    cdef public list blocks
    cdef public set kinds

    @cython.locals(kinds=set)
    cpdef note_kinds(self, object blocks)

    cpdef bint is_leading(self) except -1

cpdef bint is_reasoning(object block) except -1
cpdef bint is_signed(object block) except -1
cpdef bint is_blank(object block) except -1
