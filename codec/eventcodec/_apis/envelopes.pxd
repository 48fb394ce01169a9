import cython

from eventcodec._framing.eventstream cimport FrameWriter

cdef object encode_json

@cython.locals(data=bytes)
cpdef bytes json_bytes(object value)

cdef class Envelope:
    cpdef bytes wrap(self, bytes before, bytes value, bytes after)

cdef class ServerSent(Envelope):
    cdef bytes _head

    cpdef bytes wrap(self, bytes before, bytes value, bytes after)

cdef class Framed(Envelope):
    cdef FrameWriter _frames

    cpdef bytes wrap(self, bytes before, bytes value, bytes after)

cdef class FramedBlob(Framed):
    cpdef bytes wrap(self, bytes before, bytes value, bytes after)

cdef class Template:
    cdef Envelope _envelope
    cdef bytes _before, _after

    cpdef bytes fill(self, object text)

cdef class Doubled(Template):
    cdef bytes _between

    cpdef bytes fill(self, object text)

cdef class Numbered(Template):
    cdef object _numbers

    cpdef bytes fill(self, object text)

cdef class Introduced(Template):
    cdef object _first
    cdef Template _rest

    cpdef bytes fill(self, object text)
