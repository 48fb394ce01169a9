import cython

from eventcodec._builder.allowance cimport Allowance
from eventcodec._builder.block_draft cimport BlockDraft, text_of, without_text
from eventcodec._builder.block_list cimport BlockList
from eventcodec._jsontext cimport text_size

cdef object Reasoning, RedactedReasoning, Text, ToolCall

cdef dict _IMPLIED_SEEDS
cdef Py_ssize_t _PIECE_OVERHEAD

@cython.final
cdef class IndexedBlocks:
    cdef public bint implied_starts
    cdef bint _sealed
    cdef BlockList _list
    cdef Allowance _allowance
    cdef dict _at
    cdef BlockDraft _current
    cdef long long _attempt

    @cython.locals(earlier=BlockDraft, draft=BlockDraft, text=str)
    cpdef bint start(self, object index, object block) except -1

    cpdef mention(self, object index, object kind)

    @cython.locals(draft=BlockDraft)
    cpdef stop(self, object index)

    @cython.locals(draft=BlockDraft)
    cpdef stop_if_whole(self, object index)

    @cython.locals(draft=BlockDraft)
    cpdef replace(self, object index, object final)

    @cython.locals(draft=BlockDraft, drafts=list)
    cpdef list abandon(self, object index)

    @cython.locals(draft=BlockDraft)
    cpdef text(self, object index, str text)

    @cython.locals(draft=BlockDraft)
    cpdef reasoning(self, object index, str text)

    cpdef tool_input(self, object index, str text)

    @cython.locals(draft=BlockDraft)
    cpdef data(self, object index, object kind, bytes data)

    @cython.locals(draft=BlockDraft)
    cpdef sign(self, object index, object kind, str signature)

    @cython.locals(draft=BlockDraft)
    cpdef extend_signature(self, object index, object kind, str piece)

    cpdef cite(self, object index, object citation)
    cpdef extend_result(self, object index, object block)
    cpdef update_native(self, object index, dict members)
    cpdef amend_start(self, object index, object block)

    @cython.locals(drafts=list, draft=BlockDraft)
    cpdef bint keep(self, object index, str api, object part) except -1

    cpdef mute(self)
    cpdef unmute(self)
    cpdef bint has_seen(self, object index) except -1

    @cython.locals(draft=BlockDraft)
    cpdef kind_at(self, object index)

    @cython.locals(draft=BlockDraft)
    cpdef bint is_open(self, object index) except -1

    cpdef bint has_data(self, object index, object kind) except -1
    cpdef start_of(self, object index, object kind)
    cpdef sole_index(self)
    cdef bint shares_indexes(self) except -1
    cdef doubt(self)

    @cython.locals(draft=BlockDraft, unfinished=list)
    cdef list seal(self)

    @cython.locals(draft=BlockDraft)
    cdef BlockDraft _join(self, object index, object kind)

    @cython.locals(drafts=list, draft=BlockDraft)
    cdef BlockDraft _latest(self, object index)

    @cython.locals(earlier=BlockDraft)
    cdef BlockDraft _to_sign(self, object index, object kind, str signature)

    @cython.locals(draft=BlockDraft)
    cdef BlockDraft _find(self, object index, object kind)

    cdef bint _is_unclear_what_is_signed(self, object index, BlockDraft earlier) except -1
    cdef bint _has_whole_input(self, BlockDraft draft) except -1
    cdef bint _may_be_over(self, BlockDraft draft) except -1
    cdef bint _may_go_on(self, BlockDraft earlier, object seed, str text) except -1
    cdef _check_unsealed(self, object index)

    @cython.locals(draft=BlockDraft)
    cdef _check_attempt(self, object index, bint continues)

    cdef BlockDraft _follow(self, BlockDraft draft)

    @cython.locals(draft=BlockDraft, sibling=BlockDraft, siblings=list)
    cdef BlockDraft _begin(self, object index, object seed)
