import cython

from eventcodec.builder.draft cimport Draft
from eventcodec.jsontext cimport weigh

cdef object Native, Reasoning, RedactedReasoning, Text, ToolCall

cdef dict _TEXT_DELTAS, _IMPLIED_SEEDS
cdef Py_ssize_t _PIECE_OVERHEAD

@cython.final
cdef class Blocks:
    cdef list deltas
    cdef bint implied_starts, sealed, _in_order
    cdef Py_ssize_t _max_depth
    cdef object _limits
    cdef long long _room
    cdef list _blocks, _indexes, _changed
    cdef set _seen
    cdef dict _open
    cdef Draft _current

    cdef admit(self, object value)

    @cython.locals(draft=Draft)
    cdef start(self, object index, object seed)

    @cython.locals(draft=Draft)
    cdef text(self, object index, str text)

    @cython.locals(draft=Draft)
    cdef reasoning(self, object index, str text)

    @cython.locals(draft=Draft)
    cdef signature(self, object index, str signature, bint replaces)

    cdef tool_input(self, object index, str text)

    @cython.locals(draft=Draft)
    cdef data(self, object index, object kind, bytes data)

    cdef item(self, object index, object kind, object item)

    @cython.locals(draft=Draft)
    cdef bint is_native(self, object index) except -1

    cdef bint keep(self, object index, str api, object part) except -1
    cdef bint has_seen(self, object index) except -1
    cdef stop(self, object index)
    cdef list abandon(self, object index)
    cdef list seal(self)

    @cython.locals(draft=Draft, blocks=list)
    cdef tuple content(self)

    @cython.locals(draft=Draft)
    cdef Draft draft(self, object index, object kind)

    cdef Draft _follow(self, Draft draft)
    cdef Draft _latest(self, object index)
    cdef Draft _touch(self, Draft draft)

    @cython.locals(draft=Draft, sibling=Draft, siblings=list)
    cdef Draft _begin(self, object index, object seed)

    @cython.locals(shown=str)
    cdef _append(self, Draft draft, str text)

    cdef _end(self, Draft draft, bint abandoned)
    cdef _spend(self, Py_ssize_t size)
