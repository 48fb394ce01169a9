import cython

from eventcodec.apis.base cimport Mapping
from eventcodec.apis.members cimport as_blob, as_object, take, take_optional, take_role, without
from eventcodec.apis.shapes cimport Fitter
from eventcodec.apis.usage cimport take_usage
from eventcodec.builder.draft cimport Draft

cdef str _INDEX, _DROPPED
cdef tuple _SPELLINGS, _TOKENS, _UNTRUSTED, _OUT_OF_TOKENS

cdef Fitter _BLOCK_DELTA

cdef class ConverseMapping(Mapping):
    cdef apply(self, object event)
    cdef apply_response(self, dict response)
    cdef dict _admit_body(self, object body, str name)
    cdef _message_start(self, dict body)
    cdef _block_start(self, dict body)

    @cython.locals(rest=dict)
    cdef _loose_delta(self, dict body)

    cdef _start_named_call(self, object index, dict delta)
    cdef _block_delta(self, object event)
    cdef _rest_of_delta(self, object index, dict rest)

    @cython.locals(image=Draft)
    cdef _image(self, object index, dict delta)

    cdef _unknown_delta(self, object index, dict delta)
    cdef _block_stop(self, dict body)
    cdef _message_stop(self, dict body, bint whole)
    cdef _metadata(self, dict body)

cdef _whole(object content)
