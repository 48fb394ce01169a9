import cython

from eventcodec._apis.members cimport as_object, take, take_optional, take_role, take_usage, without
from eventcodec._apis.members cimport without_nulls
from eventcodec._apis.schemas cimport DeltaDecoder
from eventcodec._apis.sse_events cimport SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in cimport Assembler

cdef object Native
cdef str API
cdef Py_ssize_t _SHORTEST_DELTA, _SHORTEST_STOP
cdef dict ENDINGS
cdef tuple FILLER, _NEEDS_DATA, _SDK_ECHOES, _PIECES, _TOKENS
cdef DeltaDecoder _DELTAS, _STOPS

cdef class AnthropicEventReader(SseEventReader):
    @cython.locals(event=dict)
    cpdef dict parse(self, bytes payload)

cdef class AnthropicAssembler(Assembler):
    cdef bint _in_block, _has_native, _has_message_delta
    cdef list _opening_blocks
    cdef set _fallback_indexes

    cpdef add(self, object event)
    cdef bint take_delta(self, bytes payload) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)
    cdef _unknown_event(self, object kind, dict event)
    cdef _known_event(self, str kind, dict event)
    cdef _message_start(self, dict message)
    cdef _update(self, dict fields)
    cdef _count(self, dict fields)
    cdef _stop(self, object reason)
    cdef _block_start(self, object index, object block)
    cdef _fall_back(self, object index, object block)

    @cython.locals(replayed=bint)
    cdef _piece(self, object event)

    @cython.locals(rest=dict)
    cdef _block_delta(self, dict event)

    cdef bint _is_native(self, object index) except -1
    cdef _native_delta(self, object index, dict delta)
    cdef _keep_delta(self, object index, dict delta)
    cdef _block_stop(self, object index, dict rest)

cpdef dict as_sent(object event, Assembler assembler)
cpdef raise_if_error(dict event)
cdef bint _is_void(dict delta) except -1
