import cython

from eventcodec.history.repairs.context cimport Context, Turn, is_blank, is_reasoning
from eventcodec.history.repairs.reasoning cimport filter_reasoning
from eventcodec.history.repairs.tools cimport (
    fit_input, fit_json, fit_name, fit_result, fit_surrogates,
)

cdef object NO_EXTRA, Json, Media, Native, Text, ToolCall, ToolResult

@cython.locals(blocks=list, has_blank=bint, binds_prefix=bint)
cpdef repair_content(Turn turn, Context context)

cdef _fit_block(object block, object place, Turn turn, Context context)
cdef _fit_tool_call(object call, Turn turn, Context context)

@cython.locals(fitted=list)
cdef _fit_tool_result(object result, Turn turn, Context context)
