import cython

from eventcodec.builder.draft cimport Draft
from eventcodec.jsontext cimport measure_object, text_size, weigh

cdef object BlockEnd, BlockStart, Reasoning, RedactedReasoning, Text, ToolCall

cdef dict _TEXT_DELTAS, _IMPLIED_SEEDS
cdef Py_ssize_t _PIECE_OVERHEAD

@cython.final
cdef class Blocks:
    cdef list deltas
    cdef bint muted, implied_starts, sealed, _in_order
    cdef Py_ssize_t _max_depth
    cdef object _limits
    cdef long long _room, _attempt
    cdef list _blocks, _indexes, _changed
    cdef dict _at
    cdef Draft _current

    cdef admit(self, object value)

    @cython.locals(size=cython.longlong)
    cdef bint admit_input(self, str arguments) except -1

    @cython.locals(earlier=Draft, draft=Draft, text=str)
    cdef bint start(self, object index, object seed) except -1

    @cython.locals(draft=Draft)
    cdef text(self, object index, str text)

    @cython.locals(draft=Draft)
    cdef reasoning(self, object index, str text)

    @cython.locals(earlier=Draft, draft=Draft)
    cdef signature(self, object index, str signature, bint replaces)

    cdef tool_input(self, object index, str text)

    @cython.locals(draft=Draft)
    cdef data(self, object index, object kind, bytes data)

    cdef item(self, object index, object kind, object item)
    cdef mention(self, object index, object kind)

    @cython.locals(drafts=list, draft=Draft)
    cdef bint keep(self, object index, str api, object part) except -1

    @cython.locals(drafts=list, draft=Draft)
    cdef Draft latest(self, object index)

    cdef bint has_seen(self, object index) except -1
    cdef bint shares_indexes(self) except -1
    cdef sole_index(self)

    @cython.locals(draft=Draft)
    cdef stop(self, object index)

    @cython.locals(draft=Draft, drafts=list)
    cdef list abandon(self, object index)

    cdef doubt(self)

    @cython.locals(draft=Draft, unfinished=list)
    cdef list seal(self)

    @cython.locals(draft=Draft, blocks=list)
    cdef tuple content(self)

    @cython.locals(draft=Draft)
    cdef Draft draft(self, object index, object kind)

    @cython.locals(draft=Draft)
    cdef Draft _find(self, object index, object kind)

    cdef bint _is_unclear_what_is_signed(self, object index, Draft earlier) except -1
    cdef bint _has_whole_input(self, Draft draft) except -1
    cdef bint _may_be_over(self, Draft draft) except -1
    cdef bint _may_go_on(self, Draft earlier, object seed, str text) except -1
    cdef _check_unsealed(self, object index)

    @cython.locals(draft=Draft)
    cdef _check_attempt(self, object index, bint continues)

    cdef Draft _follow(self, Draft draft)
    cdef Draft _touch(self, Draft draft)

    @cython.locals(draft=Draft, sibling=Draft, siblings=list)
    cdef Draft _begin(self, object index, object seed)

    @cython.locals(shown=str)
    cdef _append(self, Draft draft, str text)

    cdef _resume(self, Draft draft)
    cdef _show_start(self, Draft draft)
    cdef _end(self, Draft draft)
    cdef _drop(self, Draft draft)
    cdef _spend(self, long long size)
