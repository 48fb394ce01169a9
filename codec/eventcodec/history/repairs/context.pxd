import cython

cdef object Reasoning, RedactedReasoning, Text

cpdef bint is_reasoning(object block) except -1
cpdef bint is_blank(object block) except -1

@cython.final
@cython.no_gc
cdef class Turn:
    cdef public object position, message, role, origin, place, stale_reasoning, members
    cdef public list blocks
    cdef public bint stale_citations

@cython.final
cdef class Context:
    cdef readonly object dialect, target, facts
    cdef readonly bint has_tools, keep_unknown, unsigned_reasoning
    cdef readonly list repairs
    cdef readonly set withheld_vendors, lost_sources, server_calls, document_names
    cdef readonly dict name_counts
    cdef public bint sent_reasoning, prefix_depends_on_api, may_have_cache_points
    cdef public bint renumbered_own, renumbered_foreign

    cpdef report(self, str rule, Turn turn, str reason)
    cpdef withhold(self, str rule, Turn turn, str reason)
    cpdef bint is_other_vendor(self, Turn turn) except -1
