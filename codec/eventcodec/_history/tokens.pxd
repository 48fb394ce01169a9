cdef object Media, Reasoning, RedactedReasoning, Text, ToolCall, ToolResult

cdef _estimate_block(object block, object count, object count_media)
cdef Py_ssize_t _encrypted(Py_ssize_t base64_length) except -1
