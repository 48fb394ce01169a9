import cython

from eventcodec.apis.base cimport Mapping
from eventcodec.apis.invoke.wire cimport unwrap_chunk
from eventcodec.apis.members cimport without
from eventcodec.apis.usage cimport take_usage

cdef tuple _ADDITIONS

cdef class InvokeMapping(Mapping):
    cdef Mapping _model
    cdef bint _is_claude

    cdef add(self, object event)

    @cython.locals(model=Mapping)
    cdef apply(self, object event)

    cpdef add_response(self, object response)
    cdef apply_response(self, dict response)
    cdef Mapping _choose(self, dict first)
    cdef dict _take_additions(self, dict event)
