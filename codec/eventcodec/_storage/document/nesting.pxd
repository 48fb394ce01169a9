cpdef check_nesting(object data, object format)
