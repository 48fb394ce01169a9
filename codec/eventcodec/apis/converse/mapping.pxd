import cython

from eventcodec.apis.base cimport Mapping
from eventcodec.apis.members cimport as_blob, as_count, as_object, take, take_optional, without
from eventcodec.apis.shapes cimport Fitter
from eventcodec.builder.draft cimport Draft

cdef str _INDEX

cdef Fitter _BLOCK_DELTA

cdef class ConverseMapping(Mapping):
    @cython.locals(rest=dict)
    cdef apply(self, object event)
    cpdef add_response(self, object response)
    cdef dict _admit_body(self, object body, str name)
    cdef _message_start(self, dict body)
    cdef _block_start(self, dict body)
    cdef _block_delta(self, object event)
    cdef _rest_of_delta(self, object index, dict rest)

    @cython.locals(image=Draft)
    cdef _image(self, object index, dict delta)

    cdef _unknown_delta(self, object index, dict delta)
    cdef _block_stop(self, dict body)
    cdef _message_stop(self, dict body, bint whole)
    cdef _metadata(self, dict body)

cdef _take_tokens(dict usage, str name, str nova_name)
