from eventcodec._apis.members cimport as_count, as_object
from eventcodec._builder.blocks cimport IndexedBlocks
from eventcodec._builder.message_draft cimport MessageDraft
from eventcodec._jsontext cimport copy_plain, weigh

cdef class EventReader:
    cdef public bint may_be_delta, may_be_stop
    cdef readonly Py_ssize_t max_depth
    cdef readonly long long max_size

    cdef push(self, bytes chunk)
    cdef bytes read(self)
    cpdef dict parse(self, bytes payload)
    cdef dict end(self)

cdef class Assembler:
    cdef readonly MessageDraft draft
    cdef readonly IndexedBlocks blocks
    cdef readonly object identify
    cdef readonly Py_ssize_t max_depth
    cdef readonly long long max_size
    cdef object _resembles

    cdef bint take_delta(self, bytes payload) except -1
    cdef bint take_stop(self, bytes payload) except -1
    cpdef take_event(self, dict event)
    cdef take_response(self, dict response)
    cpdef take_end(self)
    cpdef settle(self)
    cpdef add(self, object event)
    cpdef add_response(self, object response)
    cpdef close(self)
    cdef dict copy_of(self, object event)
    cdef as_json(self, object block)
    cdef index_in(self, dict event, str name)
    cdef name_model(self, object model)
    cdef switch_model(self, object model)
    cdef note_unknown(self, dict event)
    cdef check_own(self, dict response)
