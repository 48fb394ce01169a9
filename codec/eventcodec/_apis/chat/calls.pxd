import cython

from eventcodec._builder.blocks cimport IndexedBlocks
from eventcodec._builder.message_draft cimport MessageDraft

@cython.final
cdef class OpenCall:
    cdef public object position, id, name
    cdef public bint takes_free_text, has_input

@cython.final
cdef class Calls:
    cdef MessageDraft _draft
    cdef IndexedBlocks _blocks
    cdef list _all
    cdef dict _by_index, _by_id

    @cython.locals(call=OpenCall)
    cpdef OpenCall continued_by(self, object index, object id, object name)

    cpdef add_input(self, OpenCall call, str text)
