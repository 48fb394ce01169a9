import cython

from eventcodec.repairs.rule cimport Rule
from eventcodec.repairs.turn cimport Turn

cdef class FailedReplies(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)

cdef class ReplyPieces(Rule):
    @cython.locals(turn=Turn)
    cpdef list run(self, list turns, bint final)
