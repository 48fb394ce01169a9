from eventcodec._apis.members cimport as_blob, as_object, leftovers, take, take_optional, without_nulls
from eventcodec.frozen cimport unshared

cdef _extra(dict members)
cpdef take_content(dict owner, bint required)
