from eventcodec.frozen cimport unshared

cpdef dict as_object(object value, str name)
cpdef object as_count(object value, str name)
cpdef bytes as_blob(object value, str name)
cpdef object take(dict fields, str name, object kind)
cpdef object take_role(dict fields, object default)
cpdef object take_optional(dict fields, str name, object kind)
cpdef dict without(object fields, tuple names)
cpdef object leftovers(str api, dict fields)
