import cython

from eventcodec._framing.decoder cimport Decoder, as_bytes

cdef Py_ssize_t _PRELUDE_SIZE, _CRC_SIZE, _LARGEST_CACHED_HEAD, _HEAD_SLOTS
cdef object crc32, _pack_crc
cdef list _heads

@cython.final
@cython.no_gc
cdef class Head:
    cdef bytes encoded
    cdef Py_ssize_t size
    cdef long long frame_size
    cdef object checksum, headers
    cdef str event_type

cdef Head _NO_HEAD

@cython.final
cdef class FrameReader:
    cdef Head head
    cdef long long _max_frame_size, _max_head_size, _base, _needed
    cdef bytes _data
    cdef bytearray _held
    cdef Py_ssize_t _position

    @cython.locals(data=bytes)
    cpdef push(self, bytes chunk)

    @cython.locals(data=bytes, start=Py_ssize_t, slot=Py_ssize_t, head=Head, end=Py_ssize_t,
                   stated=cython.ulonglong, computed=cython.ulonglong, view=cython.p_const_char,
                   payload=bytes)
    cpdef bytes read(self)

    cpdef offset(self)
    cpdef end(self)

    @cython.locals(data=bytes, start=Py_ssize_t)
    cdef Head _read_head(self)

    cdef _parse_headers(self, Head head, Py_ssize_t slot)

cdef class FrameDecoderCore(Decoder):
    cdef FrameReader _reader
    cdef list _frames

    @cython.locals(reader=FrameReader)
    cdef _consume(self, object item)

    cdef _conclude(self)
    cdef list _take_decoded(self)

@cython.final
cdef class FrameWriter:
    cdef bytes _block
    cdef dict _heads

    @cython.locals(head=Head)
    cpdef bytes write(self, bytes payload)

    cdef Head _head_for(self, object payload_size)
