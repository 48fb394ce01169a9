cpdef bytes as_bytes(object chunk)

cdef class Decoder:
    cdef object __weakref__
    cdef object _error
    cdef bint _closed

    cdef _consume(self, object item, list out)
    cdef _conclude(self, list out)
    cdef _fail(self, object error)
    cdef _feed(self, object item)
    cdef list _close(self, list out)
