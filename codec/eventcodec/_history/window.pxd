cdef object Message
