import cython

from eventcodec._streaming.encoder cimport EncoderCore
from eventcodec._streaming.stream cimport BaseStream

cdef class BaseTranscoding:
    cdef object __weakref__
    cdef BaseStream _reply
    cdef EncoderCore _encoder
    cdef bint _has_begun, _has_ended

    @cython.locals(reply=BaseStream, encoder=EncoderCore)
    cdef bytes _encode_from(self, object first)

    cdef bytes _last_bytes(self)

cdef class TranscodingCore(BaseTranscoding):
    pass

cdef class AsyncTranscodingCore(BaseTranscoding):
    pass
