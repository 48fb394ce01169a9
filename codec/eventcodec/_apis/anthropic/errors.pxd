cpdef bint is_error(object event) except -1
