import cython

from eventcodec._repairs.rule cimport Rule
from eventcodec._repairs.turn cimport Turn

cdef class OpenServerCalls(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)
