from eventcodec._framing.decoder cimport as_bytes
from eventcodec._streaming.decoders cimport BuilderCore
from eventcodec._streaming.origin cimport make_origin
from eventcodec._streaming.sources cimport (
    async_items_of, check_unread, host_of, items_of, status_of, unwrap
)

cdef object _END

cdef class BaseStream:
    cdef object __weakref__
    cdef object _source, _failure, _error_response, _unframer
    cdef BuilderCore _builder
    cdef list _ready
    cdef Py_ssize_t _position
    cdef bint _ended

    cdef object _next_ready(self)
    cdef _take(self, object item)
    cdef _take_events(self, object events)
    cdef _make_ready(self, object deltas)
    cdef _end(self)
    cdef _abandon(self)
    cdef _fail(self, object error)
    cdef _failure_behind(self, object error)
    cdef _raise_failure(self)

cdef class StreamCore(BaseStream):
    cdef object _items

cdef class AsyncStreamCore(BaseStream):
    cdef object _items

cdef BuilderCore _builder_for(
    object source, object api, object model, object vendor, object server, object limits, bint deltas
)
