import cython

from eventcodec.history.repairs.context cimport Context, Turn
from eventcodec.jsontext cimport is_well_formed

cdef object RedactedReasoning

@cython.locals(redacted=bint)
cpdef object filter_reasoning(object block, Turn turn, Context context)

cdef str _refusal(object block, Turn turn, Context context)
