from eventcodec.streaming.reading cimport Reading

cdef object _END

cdef class StreamCore(Reading):
    cdef object _items

cdef class AsyncStreamCore(Reading):
    cdef object _items
