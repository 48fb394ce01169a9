cdef object Native
