import cython

from eventcodec.apis.base cimport Mapping
from eventcodec.apis.members cimport as_count, as_object, as_text, take, take_optional, without
from eventcodec.apis.shapes cimport Fitter
from eventcodec.builder.draft cimport Draft

cdef object InputPiece, TextPiece, ThinkingPiece, Native

cdef Fitter _BLOCK_DELTA

cdef class AnthropicMapping(Mapping):
    cdef bint _has_native

    cdef add(self, object event)
    cdef apply(self, object event)
    cpdef add_response(self, object response)
    cdef _apply_other(self, str kind, dict event)
    cdef _message_start(self, dict message)
    cdef _update(self, dict fields)
    cdef _message_stop(self, bint whole)
    cdef _block_start(self, object index, object value)

    cdef _piece(self, object index, object piece)

    @cython.locals(delta=dict, rest=dict)
    cdef _block_delta(self, dict event)

    @cython.locals(draft=Draft)
    cdef _native_delta(self, object index, dict delta)

    cdef _keep_delta(self, object index, dict delta)
    cdef _block_stop(self, object index, dict rest)

cpdef dict as_sent(object event, Mapping mapping)
