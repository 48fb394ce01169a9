import cython

from eventcodec.history.repairs.content cimport repair_content
from eventcodec.history.repairs.context cimport Context, Turn

cdef object Native, ToolCall

@cython.locals(turn=Turn, system=list, turns=list)
cpdef tuple repair(object window, Context context, object cache_ttl)

cpdef list write_blocks(Turn turn, Context context)

@cython.locals(turn=Turn, messages=list)
cpdef list write_messages(list turns, Context context)

@cython.locals(turn=Turn)
cdef bint _has_server_work(list turns) except -1
