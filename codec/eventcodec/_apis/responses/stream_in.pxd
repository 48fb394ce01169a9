import cython

from eventcodec._apis.chat.stream_in cimport ChatEventReader
from eventcodec._apis.members cimport as_count, as_object, take, take_optional
from eventcodec._apis.members cimport without, without_blanks
from eventcodec._apis.schemas cimport DeltaDecoder
from eventcodec._apis.sse_events cimport is_error, is_filler
from eventcodec._apis.stream_in cimport Assembler

cdef DeltaDecoder _PIECES
cdef str _SUMMARY

cdef class ResponsesEventReader(ChatEventReader):
    cdef bint is_named_as_delta(self) except -1

@cython.final
cdef class Item:
    cdef public str kind, last_kind
    cdef public object id, last_part, unconfirmed_call
    cdef public dict fields
    cdef public list indexes
    cdef public Py_ssize_t parts
    cdef public bint is_started, is_done

cdef class ResponsesAssembler(Assembler):
    cdef list _items
    cdef dict _at
    cdef set _taken
    cdef object _last_position, _next_index, _further_parts
    cdef bint _is_refusal

    cdef bint take_delta(self, bytes payload) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)

    @cython.locals(item=Item, kind=str, owner=str)
    cdef _piece(self, object piece)

    @cython.locals(item=Item)
    cdef Item _begin_part(self, object position, str kind, object part)
