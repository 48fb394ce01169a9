import cython

from eventcodec._storage.document.freeform cimport pack, unpack
from eventcodec.frozen cimport unshared

cdef object force_setattr, NO_EXTRA, Json, Media, Native, Text, ToolCall, ToolResult

@cython.locals(entries=list)
cpdef to_document(object history)

cdef _packed(object value, object document)

@cython.locals(changed=list, position=Py_ssize_t)
cdef _with_packed_items(object owner, str field, tuple items, object document)

cdef _with_field(object owner, str field, object value)

@cython.locals(entries=list, position=Py_ssize_t)
cpdef list from_document(object document)

cpdef check_version(object version)
