import cython

from eventcodec._jsontext cimport is_well_formed, mend_surrogates, parse_json

cdef object _match_scalar, _match_whole_characters, _is_unfinished_escape
cdef int _ROOT, _FIRST_KEY, _KEY, _COLON, _FIRST_VALUE, _VALUE, _SEPARATOR, _NOTHING
cdef int _IN_KEY, _IN_STRING, _IN_SCALAR
cdef long long _VALUE_SIZE, _STEP_SIZE

@cython.final
cdef class _Container:
    cdef readonly _Container parent
    cdef tuple path
    cdef readonly list values
    cdef readonly dict positions, replaced

@cython.final
cdef class _StringSoFar:
    cdef list pieces
    cdef Py_ssize_t length

    @cython.locals(count=Py_ssize_t, text=str)
    cpdef str read(self)

cdef class PreviewCore:
    cdef str _error
    cdef long long _room, _characters_left
    cdef Py_ssize_t _max_depth, _length, _offset
    cdef int _state
    cdef _Container _open
    cdef str _key, _half_pair, _unread
    cdef tuple _path
    cdef list _pieces, _changes

    @cython.locals(position=Py_ssize_t)
    cdef _read(self, str text)

    @cython.locals(position=Py_ssize_t, end=Py_ssize_t)
    cdef _scan(self, str text)

    @cython.locals(mark=Py_UCS4, state=int, in_array=bint)
    cdef Py_ssize_t _read_mark(self, str text, Py_ssize_t position, Py_ssize_t end) except -1

    @cython.locals(piece=str, after=Py_ssize_t, stop=Py_ssize_t, is_closed=bint)
    cdef Py_ssize_t _read_string(self, str text, Py_ssize_t start, Py_ssize_t end, bint is_new) except -1

    cdef str _join_pairs(self, str piece, bint is_closed)

    @cython.locals(stop=Py_ssize_t, token=str)
    cdef Py_ssize_t _read_scalar(self, str text, Py_ssize_t start, Py_ssize_t end) except -1

    cdef _begin_token(self, int state)

    @cython.locals(container=_Container)
    cdef _open_container(self, bint is_array, Py_ssize_t position)

    @cython.locals(container=_Container)
    cdef _close_container(self)

    @cython.locals(container=_Container, position=Py_ssize_t)
    cdef _add(self, object value)

    cdef _stop(self, str reason, Py_ssize_t position)
