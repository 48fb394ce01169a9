import cython

from eventcodec.apis.base cimport Wire
from eventcodec.apis.members cimport as_blob, as_object
from eventcodec.apis.shapes cimport Fitter
from eventcodec.framing.aws_errors cimport frame_error
from eventcodec.framing.eventstream cimport FrameReader
from eventcodec.jsontext cimport parse_json

cdef Fitter _BLOCK_DELTA
cdef dict _INTERNED
cdef frozenset _MODELLED_EVENTS, _STRUCTURES

cdef class BedrockWire(Wire):
    cdef FrameReader _frames
    cdef object _headers
    cdef str _event_type

    cdef push(self, bytes chunk)
    cdef end(self)
    cdef bytes _read_payload(self)

    @cython.locals(name=str, body=dict)
    cdef dict _nest(self, bytes payload)

cdef class ConverseWire(BedrockWire):
    @cython.locals(event=dict, body=dict, is_delta=bint)
    cdef read(self)

@cython.locals(name=str)
cdef bint _is_one_string(dict delta) except -1
cdef _settle_delta(dict delta)
cdef _settle_members(dict members)
cdef _drop_nulls(object value)
