import cython

from eventcodec.builder.blocks cimport Blocks
from eventcodec.frozen cimport unshared

cdef object Message, Native, Text, ToolCall, UNMAPPED, force_setattr

@cython.final
cdef class Reply:
    cdef readonly Blocks blocks
    cdef public object origin, role, stop_reason, usage, limits, takeover
    cdef bint started, stopped, has_last_event, filtered
    cdef object resembles, _id
    cdef list _unfinished
    cdef dict _extra, _merged, _unmapped
    cdef tuple _final_content

    cdef bint start(self, object message_id) except -1
    cdef annotate(self, str api, dict fields)
    cdef merge(self, str api, str name, dict members)
    cdef keep(self, str api, object event)
    cdef keep_at(self, object index, str api, object part)

    @cython.locals(content=list, position=Py_ssize_t)
    cdef stop(self, object reason, bint trusted, bint out_of_tokens, bint whole)

    cpdef message(self, bint failed)

@cython.locals(has_input=dict)
cdef _check_repeated_calls(list content)
