import cython

from eventcodec._repairs.turn cimport Turn

cdef long _FREE_FORM

cdef class Sent:
    cdef readonly object format
    cdef readonly list turns
    cdef tuple _chunks

    cpdef compact(self, Turn turn)

    @cython.locals(messages=list)
    cpdef list write(self, list turns)
