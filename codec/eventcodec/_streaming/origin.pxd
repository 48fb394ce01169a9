cpdef make_origin(object api, object model, object vendor, object server)
