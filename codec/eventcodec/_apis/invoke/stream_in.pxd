import cython

from eventcodec._apis.anthropic.stream_in cimport as_sent, raise_if_error
from eventcodec._apis.converse.stream_in cimport BedrockEventReader
from eventcodec._apis.members cimport as_blob, as_object, take_usage, without
from eventcodec._apis.stream_in cimport Assembler
from eventcodec._jsontext cimport parse_json

cdef object _decode_chunk
cdef tuple _ADDITIONS

cdef class InvokeEventReader(BedrockEventReader):
    @cython.locals(payload=bytes)
    cdef bytes read(self)

    @cython.locals(event=dict)
    cpdef dict parse(self, bytes payload)

cdef dict _unwrap_chunk(dict event, Py_ssize_t max_depth, long long max_size)
cdef dict _model_event(object data, Py_ssize_t max_depth, long long max_size)

cdef class InvokeAssembler(Assembler):
    cdef Assembler _model
    cdef bint _is_claude, _has_schema

    cpdef add(self, object event)
    cpdef add_response(self, object response)
    cdef bint take_delta(self, bytes payload) except -1

    @cython.locals(model=Assembler)
    cpdef take_event(self, dict event)

    cdef take_response(self, dict response)
    cpdef take_end(self)
    cpdef settle(self)
    cdef Assembler _choose(self, dict first, object family)
    cdef dict _take_additions(self, dict event)
