import cython

from eventcodec._history.sent cimport Sent
from eventcodec._repairs.turn cimport Turn

cdef class Transcript:
    cdef object _terms, _fingerprint, _window, _length, _target, _pass
    cdef Sent _sent
    cdef list _leading, _repairs

    @cython.locals(turn=Turn, sent=Sent)
    cdef _sort(self, list turns, list leading, list others)

cdef list _turns(object placed)

@cython.locals(turn=Turn, index=Py_ssize_t)
cdef _opening(list turns, object target)
