import cython

from eventcodec._repairs.turn cimport Turn

cdef list _turns(object placed)

@cython.locals(turn=Turn)
cdef list _from_compaction(list turns, object target, list repairs)

@cython.locals(turn=Turn)
cdef _write(object request, list turns, object settings, object format)
