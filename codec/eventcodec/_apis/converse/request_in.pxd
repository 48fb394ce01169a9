from eventcodec._apis.members cimport as_blob, as_object, leftovers, take, take_optional, without_nulls
from eventcodec.frozen cimport unshared

cdef dict _without_nulls(object value)
cdef _extra(dict members, dict siblings)
