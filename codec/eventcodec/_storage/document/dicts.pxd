from eventcodec._jsontext cimport is_well_formed

cdef _check_is_json(object data)
