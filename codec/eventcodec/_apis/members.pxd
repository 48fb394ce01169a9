from eventcodec.frozen cimport unshared

cdef object Usage, _LARGEST_COUNT, _NO_USAGE

cpdef dict as_object(object value, str name)
cpdef object as_count(object value, str name)
cpdef bytes as_blob(object value, str name)
cpdef object take(dict fields, str name, object kind)
cpdef object take_role(dict fields, object default)
cpdef object take_optional(dict fields, str name, object kind)
cpdef dict without(object fields, tuple names)
cpdef dict without_nulls(dict fields)
cpdef dict without_blanks(dict fields)
cpdef object leftovers(str api, dict fields)
cpdef take_usage(dict fields, tuple names, object earlier)
cpdef take_count(dict fields, str name)
