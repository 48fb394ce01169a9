import cython

from eventcodec.apis.base cimport Mapping
from eventcodec.apis.members cimport (
    as_blob, as_count, as_object, as_text, take, take_optional, without,
)
from eventcodec.builder.draft cimport Draft

cdef str _INDEX

cdef class ConverseMapping(Mapping):
    cpdef apply(self, dict event)
    cpdef add_response(self, object response)
    cdef dict _admit_body(self, object body, str name)
    cdef _message_start(self, dict body)
    cdef _block_start(self, dict body)
    cdef _block_delta(self, dict body)
    cdef _reasoning(self, object index, dict delta)
    cdef _tool_input(self, object index, dict delta)

    @cython.locals(image=Draft)
    cdef _image(self, object index, dict delta)

    cdef _unknown_delta(self, object index, dict delta)
    cdef _keep_siblings(self, object index, dict body)
    cdef _block_stop(self, dict body)
    cdef _message_stop(self, dict body, bint whole)
    cdef _metadata(self, dict body)

cdef _take_tokens(dict usage, str name, str nova_name)
