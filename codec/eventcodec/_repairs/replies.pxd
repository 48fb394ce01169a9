import cython

from eventcodec._repairs.rule cimport Rule
from eventcodec._repairs.turn cimport Turn

cdef class FailedReplies(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)

cdef class ReplyPieces(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)
