import cython

from eventcodec._apis.envelopes cimport Template

cdef Py_ssize_t _CLOSED
cdef dict _KINDS

@cython.final
cdef class Lane:
    cdef readonly object index, kind, delta_kind, block, opened, returned
    cdef readonly bint is_abandoned, is_cut
    cdef bint has_ended, is_queued
    cdef object has_whole_input
    cdef list waiting, pieces, earlier
    cdef Py_ssize_t place
    cdef Template template

    cdef sent(self)
    cdef bint has_sent_citations(self) except -1
    cpdef bint is_client_call(self) except -1

@cython.final
cdef class Ordering:
    cdef readonly list lanes, shown, shown_lanes
    cdef object _writer, _carriage, _queue
    cdef list _events
    cdef dict _latest
    cdef Lane _live
    cdef bint _is_final

    @cython.locals(lane=Lane)
    cpdef take(self, object delta)

    @cython.locals(lane=Lane)
    cpdef list finish(self, tuple content)

    cdef Lane _add_lane(self, object index, object kind, object block)
    cdef Lane _lane_at(self, object index, object kind)

    @cython.locals(lane=Lane)
    cdef Lane _start(self, object start)

    cdef _end(self, Lane lane, object block)
    cdef _enqueue(self, Lane lane)

    @cython.locals(lane=Lane)
    cdef _advance(self)

    cdef bint _may_open(self, Lane lane) except -1
    cdef bint _is_settled(self, Lane lane) except -1
    cdef bint _gives_way(self, Lane lane, Lane follower) except -1
    cdef _open(self, Lane lane)
    cdef _flush(self, Lane lane)
    cdef _send(self, Lane lane, object text)
    cdef _close(self, Lane lane)

cdef _as_sent(Lane lane, object text)
