cpdef frame_error(object headers, object payload)
cpdef raise_if_exception(object name, object body)
