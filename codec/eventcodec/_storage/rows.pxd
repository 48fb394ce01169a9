import cython

from eventcodec._storage.document.schema cimport from_document

cdef object _decode

cpdef list encode_entries(list entries)

@cython.locals(rows=list)
cpdef list to_rows(bytes key, object generation, object start, list entries, list encoded)

@cython.locals(entries=list)
cpdef list from_rows(object rows, object generation, object start, object stop)
