import cython

from eventcodec.apis.anthropic.errors cimport is_error
from eventcodec.apis.base cimport Mapping
from eventcodec.apis.members cimport as_object, take, take_optional, take_role, without
from eventcodec.apis.shapes cimport Fitter
from eventcodec.apis.usage cimport take_usage
from eventcodec.builder.draft cimport Draft

cdef object InputPiece, TextPiece, ThinkingPiece, Native

cdef tuple _FILLER, _TOKENS, _UNTRUSTED, _CUT_SHORT
cdef Fitter _BLOCK_DELTA

cdef class AnthropicMapping(Mapping):
    cdef bint _has_native, _has_message_delta
    cdef list _opening_blocks
    cdef set _fallback_indexes

    cdef add(self, object event)
    cdef apply(self, object event)
    cdef apply_response(self, dict response)
    cdef _apply_unknown(self, object kind, dict event)
    cdef _apply_known(self, str kind, dict event)
    cdef _message_start(self, dict message)
    cdef _update(self, dict fields)
    cdef _count(self, dict fields)
    cdef _stop(self, object reason, bint whole)
    cdef _block_start(self, object index, object block)

    @cython.locals(earlier=Draft)
    cdef _fall_back(self, object index, object block)

    cdef _piece(self, object event)

    @cython.locals(rest=dict)
    cdef _block_delta(self, dict event)

    @cython.locals(draft=Draft)
    cdef bint _is_native(self, object index) except -1

    @cython.locals(draft=Draft)
    cdef _native_delta(self, object index, dict delta)

    cdef _keep_delta(self, object index, dict delta)
    cdef _block_stop(self, object index, dict rest)

cpdef dict as_sent(object event, Mapping mapping)
cdef dict _without_nulls(dict fields)
cdef bint _is_void(dict delta) except -1
