cpdef bytes as_bytes(object chunk)

cdef class Decoder:
    cdef object __weakref__
    cdef object _error
    cdef bint _closed

    cdef _consume(self, object item)
    cdef _conclude(self)
    cdef list _take_decoded(self)
    cdef _fail(self, object error)
    cdef _feed(self, object item)
    cdef _close(self)
