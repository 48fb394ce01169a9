import cython

cdef object NO_EXTRA, Json, Media, Reasoning, RedactedReasoning, Text, ToolCall, ToolResult

@cython.final
@cython.no_gc
cdef class Turn:
    cdef public object position, message, origin, members
    cdef public str place, role
    cdef public list blocks
    cdef public long kinds

    cpdef bint is_leading(self) except -1

@cython.locals(kinds=long)
cpdef long kinds_in(object blocks) except -1

@cython.locals(kinds=long)
cpdef long kinds_of(object block) except -1

cpdef bint is_reasoning(object block) except -1
cpdef bint is_signed(object block) except -1
cpdef bint is_blank(object block) except -1
