"""Bedrock's InvokeModel, which carries a model's own bodies: Nova's, or else Claude's."""

from eventcodec.testing._apis import anthropic, converse
from eventcodec.testing._apis.base import FakeApi
from eventcodec.testing._apis.invoke import prompt, routes

API = FakeApi(
    name="invoke",
    root=converse.API.root,
    route=routes.route,
    stream_headers=routes.STREAM_HEADERS,
    error_response=converse.API.error_response,
    unwrap=routes.unwrap,
    read_prompt=prompt.read_prompt,
    identify=anthropic.API.identify,
)
