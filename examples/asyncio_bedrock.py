"""Two Bedrock streams at once on one event loop, with no threads. Needs httpx and botocore.

botocore only signs the request. httpx moves the bytes, and eventcodec decodes them.
"""

import asyncio
from urllib.parse import quote

import httpx
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import eventcodec as ec
from eventcodec.testing import FakeBedrock

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"

# With real credentials: botocore.session.get_session().get_credentials()
SIGNER = SigV4Auth(Credentials("dummy", "dummy"), "bedrock", "us-east-1")


async def ask(http, endpoint, name):
    url = f"{endpoint}/model/{quote(MODEL, safe='')}/converse-stream"
    body = ec.replay([ec.Message.user("Why is the sky blue?")], "converse", model=MODEL).json()
    signed = AWSRequest("POST", url, {"Content-Type": "application/json"}, body)
    SIGNER.add_auth(signed)

    async with (
        http.stream("POST", url, content=body, headers=dict(signed.headers)) as response,
        ec.astream(response, "converse", model=MODEL) as reply,
    ):
        async for delta in reply:
            if isinstance(delta, ec.TextDelta):
                print(f"{name} + {delta.text!r}")
    return reply.message


async def main(endpoint):
    # trust_env=False keeps a configured proxy away from the fake.
    async with httpx.AsyncClient(trust_env=False) as http:
        replies = await asyncio.gather(ask(http, endpoint, "A"), ask(http, endpoint, "B"))
    for reply in replies:
        print(f"{reply.stop_reason}: {reply.text}")


# The real endpoint is https://bedrock-runtime.REGION.amazonaws.com.
with FakeBedrock(["Air scatters blue light the most."] * 2) as fake:
    asyncio.run(main(fake.url))
