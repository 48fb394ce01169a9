import cython

cpdef bint is_reasoning(object block) except -1
cpdef bint is_blank(object block) except -1
cpdef bint vendors_differ(object one, object other) except -1

@cython.final
@cython.no_gc
cdef class Turn:
    cdef public object position, message, role, origin, place, stale_reasoning
    cdef public list blocks
    cdef public bint stale_citations

@cython.final
cdef class Context:
    cdef readonly object dialect, target, facts
    cdef readonly bint has_tools, keep_unknown, unsigned_reasoning
    cdef readonly list repairs
    cdef readonly set withheld_reasoning, server_calls
    cdef readonly dict document_names
    cdef public bint sent_reasoning, withheld_foreign, withheld_source, has_cache_points

    cpdef report(self, str rule, Turn turn, str reason)
    cpdef withhold(self, str rule, Turn turn, str reason)
    cpdef bint is_other_vendor(self, Turn turn) except -1
