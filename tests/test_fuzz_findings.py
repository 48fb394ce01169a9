"""Each fault that fuzzing has found, in its smallest form."""

import eventcodec as ec

QUESTION = ec.Message.user("Hi")


def test_a_system_message_sent_as_user_text_stays_so_when_split_from_results():
    history = [QUESTION, ec.Message.assistant(ec.ToolCall("a", "lookup")), ec.Message.system("Go")]
    request = ec.replay(history, "converse", "meta.llama3-3-70b-instruct-v1:0")
    assert request.messages[-1] == {"role": "user", "content": [{"text": "Go"}]}
