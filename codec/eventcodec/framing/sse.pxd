import cython

cdef Py_ssize_t _OPENING_SIZE
cdef int _LF, _CR, _SPACE

@cython.locals(view=cython.p_const_char)
cdef bytes _value(bytes line, Py_ssize_t start)

@cython.final
cdef class SseReader:
    cdef long long _max_event_size, _size
    cdef list _lines
    cdef Py_ssize_t _next_line
    cdef bytearray _open_line, _more_data
    cdef bint _after_cr, _first_line, _dispatched
    cdef bytes _opening, _event_line, _name_line, _data

    @cython.locals(last=int, lines=list, unended=bytes)
    cpdef push(self, bytes chunk)

    @cython.locals(lines=list, position=Py_ssize_t, line=bytes, data=bytes)
    cpdef bytes read(self)

    cpdef bytes end(self)

    @cython.locals(data=bytes)
    cdef bytes _dispatch(self)
