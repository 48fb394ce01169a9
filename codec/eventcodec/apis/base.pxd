from eventcodec.builder.blocks cimport Blocks
from eventcodec.builder.reply cimport Reply

cdef class Wire:
    cpdef push(self, bytes chunk)
    cpdef dict read(self)
    cpdef dict end(self)

cdef class Mapping:
    cdef Reply reply
    cdef Blocks blocks

    cpdef apply(self, dict event)
    cpdef add(self, object event)
    cpdef add_response(self, object response)
    cdef dict plain_event(self, object event)
    cdef dict admit_object(self, object value, str what)
    cdef name_model(self, object model, bint replaces)
