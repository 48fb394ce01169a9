from eventcodec._apis.members cimport without, without_nulls
from eventcodec._jsontext cimport parse_json, write_json
from eventcodec.message cimport parse_arguments

cdef object NO_EXTRA, Json, Media, Native, Reasoning, RedactedReasoning, Text, ToolCall, ToolResult
