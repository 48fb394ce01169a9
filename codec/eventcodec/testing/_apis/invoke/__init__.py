"""Bedrock's InvokeModel, which carries a model's own bodies: Nova's, or else Claude's."""

from eventcodec.testing._apis import anthropic, converse
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.invoke import prompt, replies, routes

API = FakeApi(
    name=replies.NAME,
    root=converse.API.root,
    route=routes.route,
    stream_headers=routes.STREAM_HEADERS,
    error_response=converse.API.error_response,
    unwrap=routes.unwrap,
    read_prompt=prompt.read_prompt,
    identify=anthropic.API.identify,
    encode_events=replies.encode_events,
    encode_response=replies.encode_response,
    encode_error=converse.API.encode_error,
    has_checksums=True,
)
