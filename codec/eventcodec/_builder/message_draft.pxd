import cython

from eventcodec._builder.allowance cimport Allowance
from eventcodec._builder.block_list cimport BlockList
from eventcodec._builder.blocks cimport IndexedBlocks
from eventcodec.frozen cimport unshared
from eventcodec._jsontext cimport text_size

cdef object GUARDRAIL, Message, Native, Text, ToolCall, UNMAPPED, force_setattr

@cython.final
cdef class MessageDraft:
    cdef readonly IndexedBlocks blocks
    cdef readonly object limits
    cdef readonly bint shows_deltas, started, stopped
    cdef public object origin, role, stop_reason, usage
    cdef public bint is_streamed, has_sdk_data, has_last_event
    cdef bint _is_filtered
    cdef Allowance _allowance
    cdef BlockList _list
    cdef object _id, _takeover
    cdef list _unfinished, _forbidden
    cdef dict _extra, _merged, _unmapped
    cdef tuple _final_content

    cpdef bint start(self, object message_id) except -1
    cpdef annotate(self, str api, dict fields)
    cpdef merge(self, str api, str name, dict members)
    cpdef keep(self, str api, object event)
    cpdef keep_at(self, object index, str api, object part)
    cpdef pay_for(self, object value)
    cpdef forbid(self, object call_id)
    cpdef note_takeover(self, object block)

    @cython.locals(content=list)
    cpdef stop(self, object reason, object ending)

    cpdef list take_deltas(self)
    cpdef message(self)
    cpdef partial(self)

    @cython.locals(position=Py_ssize_t, is_last=bint, was_last=bint, is_cut=bint)
    cdef _release_calls(self, list content, bint out_of_tokens)

    cdef _freeze(self, bint complete)

@cython.locals(has_input=dict)
cdef _check_repeated_calls(list content)
