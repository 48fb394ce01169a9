import cython

from eventcodec.builder.blocks cimport Blocks

@cython.final
cdef class Reply:
    cdef readonly Blocks blocks
    cdef public object origin, role, stop_reason, usage, limits, takeover
    cdef bint started, stopped, filtered
    cdef dict _extra, _merged, _unmapped
    cdef tuple _final_content

    cdef start(self)
    cdef annotate(self, str api, dict fields)
    cdef merge(self, str api, str name, dict members)
    cdef keep(self, str api, object event)
    cdef keep_at(self, object index, str api, object part)

    @cython.locals(content=list, position=Py_ssize_t)
    cdef stop(self, object reason, bint trusted, bint out_of_tokens, bint whole)

    cpdef message(self, bint failed)
