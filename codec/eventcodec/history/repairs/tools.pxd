import cython

from eventcodec.history.repairs.context cimport Context, Turn, is_blank
from eventcodec.history.surrogates cimport well_formed

cdef object NO_EXTRA, Json, Media, Native, Text

cpdef object fit_surrogates(object value, Turn turn, Context context)
cpdef object fit_name(object call, Turn turn, Context context)
cpdef object fit_input(object call, Turn turn, Context context)
cpdef object fit_json(object block, bint in_result, Turn turn, Context context)
cdef bint _is_plain(object value, bint blank_keys) except -1

@cython.locals(content=list, needs_content=bint, position=Py_ssize_t)
cpdef object fit_result(object result, list fitted, Turn turn, Context context)
