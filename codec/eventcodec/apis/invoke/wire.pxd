import cython

from eventcodec.apis.anthropic.errors cimport is_error
from eventcodec.apis.anthropic.wire cimport decode_delta
from eventcodec.apis.converse.wire cimport BedrockWire
from eventcodec.apis.members cimport as_blob, as_object
from eventcodec.jsontext cimport parse_json

cdef class InvokeWire(BedrockWire):
    @cython.locals(event=dict, data=bytes)
    cdef read(self)

cpdef dict unwrap_chunk(dict event, Py_ssize_t max_depth, long long max_size)
cdef dict _model_event(object data, Py_ssize_t max_depth, long long max_size)
