from eventcodec._framing.decoder cimport as_bytes
from eventcodec._storage.document cimport schema
from eventcodec._storage.document.nesting cimport check_nesting

cdef _codec(object format)
