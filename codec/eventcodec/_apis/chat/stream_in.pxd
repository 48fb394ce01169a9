import cython

from eventcodec._apis.chat.calls cimport Calls, OpenCall
from eventcodec._apis.members cimport as_object, take_optional, without, without_blanks
from eventcodec._apis.schemas cimport DeltaDecoder
from eventcodec._apis.sse_events cimport SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in cimport Assembler

cdef DeltaDecoder _CHUNKS
cdef object Reasoning, Text, _TEXT, astuple

cdef class ChatEventReader(SseEventReader):
    pass

cdef class ChatAssembler(Assembler):
    cdef Calls _calls
    cdef dict _positions, _usage
    cdef Py_ssize_t _count
    cdef object _field, _position, _tag, _id
    cdef tuple _detail
    cdef set _opaque
    cdef list _citations, _sources
    cdef bint _is_in_tag, _is_refusal

    cpdef add(self, object event)
    cdef bint take_delta(self, bytes payload) except -1

    @cython.locals(text=str, thought=str, calls=tuple, details=tuple)
    cdef bint _continues(self, object delta) except -1

    @cython.locals(call=OpenCall)
    cdef bint _continues_call(self, tuple pieces) except -1

    cdef bint _continues_detail(self, tuple pieces) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)
    cpdef take_end(self)
    cpdef settle(self)
    cdef _take_chunk(self, dict chunk, str member)
    cdef _take_choice(self, dict choice, str member)
    cdef _take_pieces(self, dict delta, bint is_whole)
    cdef bint _may_be_tagged(self, str text) except -1
    cdef _note_usage(self, dict usage)
