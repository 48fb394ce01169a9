from eventcodec.apis.members cimport as_count, as_object
from eventcodec.builder.blocks cimport Blocks
from eventcodec.builder.reply cimport Reply

cdef class Wire:
    cdef Py_ssize_t _max_depth
    cdef long long _max_size
    cdef bint _shaped

    cdef push(self, bytes chunk)
    cdef read(self)
    cdef end(self)

cdef class Mapping:
    cdef Reply reply
    cdef Blocks blocks

    cdef apply(self, object event)
    cdef add(self, object event)
    cpdef add_response(self, object response)
    cdef apply_response(self, dict response)
    cdef index_in(self, dict event, str name)
    cdef note_unknown(self, dict event)
    cdef check_own(self, dict response)
    cdef dict plain_event(self, object event)
    cdef name_model(self, object model, bint replaces)
