import cython

from eventcodec.frozen cimport unshared

cdef object NO_EXTRA, Reasoning, Text, ToolCall

cdef Py_ssize_t _PIECES_PER_RUN, _WIDEST_CHARACTER

@cython.final
cdef class BlockDraft:
    cdef object index, seed, kind, successor, data
    cdef Py_ssize_t position
    cdef Py_ssize_t attempt, _length
    cdef bint changed, is_open, resumed, restarted, abandoned
    cdef bint implied, overtaken, displaces_input, _is_ascii
    cdef list signature, items, _pieces, _runs
    cdef dict unmapped
    cdef str half_pair

    cdef _reset(self, object seed)
    cdef become(self, object final)

    @cython.locals(added=Py_ssize_t)
    cdef Py_ssize_t growth(self, str text) except -1

    cdef str append(self, str text)
    cdef write(self, bytes data)
    cdef bint has_text(self) except -1
    cdef bint holds(self, object block) except -1
    cdef bint is_signed(self) except -1
    cdef bint is_empty(self) except -1
    cdef bint is_placeholder(self) except -1
    cdef bint is_repeated_by(self, object seed) except -1
    cdef freeze(self)
    cdef _signature(self)
    cdef bytes _data(self)
    cdef _fold(self)

    @cython.locals(text=str)
    cdef str _text(self)

cpdef str text_of(object block)
cpdef without_text(object block)
