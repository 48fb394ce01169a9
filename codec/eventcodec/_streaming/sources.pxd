import cython

from eventcodec._framing.decoder cimport as_bytes

cdef object AsyncGeneratorType, GeneratorType
cdef tuple _SDK_GENERATORS

cpdef unwrap(object source)
cpdef check_unread(object source)

@cython.locals(file=str)
cdef _sdk_events(object source)

cdef bint _is_generator(object value) except -1
cpdef status_of(object source)
cpdef host_of(object source)
cpdef items_of(object source)
cpdef async_items_of(object source)
cdef bint _may_close(object resource) except -1
