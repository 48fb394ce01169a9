from eventcodec._streaming.ordering cimport Lane, Ordering

cdef class EncoderCore:
    cdef object __weakref__
    cdef readonly object media_type, error
    cdef readonly list losses
    cdef object _api, _carriage, _keys
    cdef readonly object _writer
    cdef list _events
    cdef Ordering _ordering
    cdef bint _has_ended, _seal_all

    cdef _take(self, object delta)
    cdef bytes _drain(self)
