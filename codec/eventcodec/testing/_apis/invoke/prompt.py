"""An InvokeModel request. It has the shape of Converse's, Chat's or Anthropic's, by its model."""

from __future__ import annotations

from eventcodec.testing._apis.anthropic.prompt import AnthropicPrompt, unexpected_tag
from eventcodec.testing._apis.chat.prompt import ChatPrompt
from eventcodec.testing._apis.converse.prompt import ConversePrompt
from eventcodec.testing._fields import JsonObject, Rejection
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import MediaPart, Prompt


def read_prompt(body: JsonObject, model: Model) -> Prompt:
    if model.is_nova:
        return ConversePrompt(body, model)
    if model.is_gpt:
        return ChatPrompt(body, Model(model.id, "bedrock"))
    prompt = AnthropicPrompt(body, model)
    for media in prompt.find(MediaPart):  # Bedrock fetches nothing, and has no Files API.
        if media.source == "url":
            raise Rejection("URL sources are not supported")
        if media.source == "file":
            raise unexpected_tag("file", f"{media.path}.{media.kind}.source")
    return prompt
