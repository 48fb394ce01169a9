from eventcodec.streaming.reading cimport Reading

cdef object _END

cdef class MessageStream(Reading):
    cdef object _items

cdef class AsyncMessageStream(Reading):
    cdef object _items
