import cython

from eventcodec._apis.members cimport as_object, take_count, take_optional, without, without_blanks
from eventcodec._apis.schemas cimport DeltaDecoder
from eventcodec._apis.sse_events cimport SseEventReader, is_error, is_filler
from eventcodec._apis.stream_in cimport Assembler

cdef DeltaDecoder _CHUNKS
cdef object Reasoning, Text

cdef class GeminiEventReader(SseEventReader):
    cdef object _limits, _opening, _array

    cdef push(self, bytes chunk)
    cdef bytes read(self)
    cdef dict end(self)

cdef class GeminiAssembler(Assembler):
    cdef object _index, _open_kind, _call, _arguments, _reason, _id, _usage
    cdef dict _metadata

    cdef dict copy_of(self, object event)
    cdef bint take_delta(self, bytes payload) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)
    cpdef take_end(self)
    cpdef settle(self)
    cdef _take_chunk(self, dict chunk)
    cdef _take_candidate(self, dict candidate)
    cdef _take_part(self, dict part)
    cdef _add_text(self, object kind, str text)
