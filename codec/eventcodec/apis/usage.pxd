cdef object Usage, _LARGEST_COUNT, _NO_USAGE

cpdef take_usage(dict fields, tuple names, object earlier)
cdef _take_count(dict fields, str name)
