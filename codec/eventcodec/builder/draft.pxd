import cython

cdef Py_ssize_t _PIECES_PER_RUN

@cython.final
cdef class Draft:
    cdef object index, seed, kind
    cdef Py_ssize_t position
    cdef bint changed, overtaken
    cdef list signature, items, _pieces, _runs
    cdef bytearray data
    cdef dict unmapped
    cdef str half_pair

    @cython.locals(pieces=list)
    cdef str append(self, str text)

    cdef bint has_text(self) except -1
    cdef freeze(self)
    cdef str _text(self)
