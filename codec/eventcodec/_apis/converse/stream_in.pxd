import cython

from eventcodec._apis.members cimport as_blob, as_object, take, take_optional, take_role, take_usage
from eventcodec._apis.schemas cimport DeltaDecoder
from eventcodec._apis.stream_in cimport Assembler, EventReader
from eventcodec._framing.aws_errors cimport frame_error
from eventcodec._framing.eventstream cimport FrameReader, Head
from eventcodec._jsontext cimport parse_json, plain_text

cdef str API, _INDEX, _REDACTED, _DROPPED
cdef tuple _SPELLINGS, _TOKENS
cdef dict ENDINGS
cdef frozenset _EVENTS, _STRUCTURES
cdef DeltaDecoder _DELTAS, _STOPS

cdef class BedrockEventReader(EventReader):
    cdef FrameReader _frames
    cdef str _event_type, _delta_type
    cdef bint _has_delta_type

    cdef push(self, bytes chunk)
    cdef dict end(self)

    @cython.locals(head=Head)
    cdef bytes read(self)

    @cython.locals(name=str, body=dict)
    cpdef dict parse(self, bytes payload)

cdef class ConverseEventReader(BedrockEventReader):
    @cython.locals(event=dict, body=dict)
    cpdef dict parse(self, bytes payload)

@cython.locals(name=str)
cdef bint _is_one_string(dict delta) except -1
cdef _settle_delta(dict delta)
cdef _settle_members(dict members)
cdef _drop_nulls(object value)

cdef class ConverseAssembler(Assembler):
    cpdef add(self, object event)
    cdef bint take_delta(self, bytes payload) except -1
    cdef bint take_stop(self, bytes payload) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)
    cdef _message_start(self, dict body)
    cdef _block_start(self, dict body)

    @cython.locals(rest=dict)
    cdef _loose_delta(self, dict body)

    cdef _start_named_call(self, object index, dict delta)
    cdef _block_delta(self, object event)
    cdef _rest_of_delta(self, object index, dict rest)
    cdef _image(self, object index, dict delta)
    cdef _unknown_delta(self, object index, dict delta)
    cdef _block_stop(self, object index, dict rest)
    cdef _message_stop(self, dict body)
    cdef _metadata(self, dict body)

cdef _delta_in(dict event)
cdef dict _unpadded(object body, str name)
cdef _set_blob_aside(object delta)
cdef _whole(object content)
