import cython

cdef Py_ssize_t _OPENING_SIZE
cdef char _LF, _CR, _SPACE

@cython.locals(view=cython.p_const_char)
cdef bytes _value(bytes line, Py_ssize_t start)

@cython.final
cdef class SseReader:
    cdef long long _max_event_size, _size
    cdef object _lines
    cdef bytearray skipped, _open_line, _more_data
    cdef bint _after_cr, _first_line, _dispatched
    cdef bytes _opening, _event_line, _name_line, _dataless_line
    cdef bytes _earlier_name_line, _data

    cpdef str name(self)
    cdef bytes loose_name(self)
    cdef bint name_ends_with(self, bytes ending) except -1
    cdef bytes take_skipped(self)

    @cython.locals(ends_crlf=bint)
    cpdef push(self, bytes chunk)

    @cython.locals(line=bytes, has_end=bint, data=bytes)
    cpdef bytes read(self)

    cpdef bytes end(self)

    @cython.locals(data=bytes)
    cdef bytes _dispatch(self)

    cdef _skip(self, bytes line)
