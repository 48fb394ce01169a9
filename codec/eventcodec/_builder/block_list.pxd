import cython

from eventcodec._builder.allowance cimport Allowance
from eventcodec._builder.block_draft cimport BlockDraft, text_of
from eventcodec._jsontext cimport text_size

cdef object BlockEnd, BlockStart, ReasoningDelta, TextDelta, ToolInputDelta, Text, ToolCall

cdef _text_delta(BlockDraft draft, str text)

@cython.final
cdef class BlockList:
    cdef bint muted, _shows_deltas, _in_order
    cdef Allowance _allowance
    cdef long long _max_blocks
    cdef list _deltas, _blocks, _indexes, _changed

    cdef Py_ssize_t size(self) except -1

    @cython.locals(draft=BlockDraft)
    cdef BlockDraft begin(self, object index, object seed)

    cdef BlockDraft touch(self, BlockDraft draft)

    @cython.locals(shown=str)
    cdef append(self, BlockDraft draft, str text)

    @cython.locals(is_all_in_start=bint)
    cdef end(self, BlockDraft draft)

    cdef end_as(self, BlockDraft draft, object final)
    cdef drop(self, BlockDraft draft)

    @cython.locals(draft=BlockDraft, blocks=list)
    cdef tuple freeze(self)

    cdef list take_deltas(self)
    cdef _resume(self, BlockDraft draft)
    cdef _show_start(self, BlockDraft draft)
    cdef _show_text(self, BlockDraft draft, str text)
