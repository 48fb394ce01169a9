"""The words that replay adds to a request.

Prompt caches and bound signatures cover these texts, so they are as fixed as the storage format.
"""

SUMMARY = "Summary of the conversation so far:\n\n"
USER_TURN = "(continue)"
ASSISTANT_TURN = "(noted)"
BETWEEN_REASONING = "..."
BESIDE_DOCUMENT = "(see the document)"
NO_OUTPUT = "(no output)"
FAILED = "The tool reported an error."
UNKNOWN_OUTCOME = "No result was recorded, so the outcome is unknown: the tool may have run."
RAW_INPUT_KEY = "raw_input"
TOOL_NAME = "tool"
DOCUMENT_NAME = "document"
OMITTED_MEDIA = "({kind} omitted)"
CALL_AS_TEXT = "Tool call {id}: {name}({arguments})"
RESULT_AS_TEXT = "Result of tool call {id}:"
ERROR_AS_TEXT = "Error from tool call {id}:"
MOVED_MEDIA = "(the {kind} follows the results)"
DOCUMENT_AS_TEXT = "Document {name}:\n{text}"
