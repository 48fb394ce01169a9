"""A gateway that lets OpenAI's and Anthropic's clients use any provider, reasoning included.

    export SEAL_KEY=$(openssl rand -hex 32)  # Keep it: every worker and restart needs the same.
    python examples/gateway.py 8000

Point a client at http://127.0.0.1:8000 (with /v1 for OpenAI's), and ask for "claude" or "gemini".
No client may reach what the providers' accounts hold. So `parse_request` refuses files by reference
and hosted tools, and `asked.rest`, which can name a stored response, is not passed on.
Needs fastapi, uvicorn, boto3 and google-genai. A fake service answers, so it runs offline.
"""

import logging
import os
import sys
from typing import Any, NamedTuple

import uvicorn
from fastapi import BackgroundTasks, FastAPI, Response
from fastapi.responses import StreamingResponse
from google import genai

import eventcodec as ec
from eventcodec.testing import FakeBedrock

PATHS: dict[str, ec.ApiName] = {
    "/v1/messages": "anthropic",
    "/v1/responses": "responses",
    "/v1/chat/completions": "chat",
}


class Provider(NamedTuple):
    client: object
    api: ec.ApiName
    model: str
    server: str | None = None


def make_app(providers: dict[str, Provider], key: str) -> FastAPI:
    app = FastAPI()

    def relay(api: ec.ApiName, body: dict[str, Any], tasks: BackgroundTasks) -> Response:
        if (to := providers.get(str(body.get("model")))) is None:
            raise ec.ServiceError("not_found", "no such model", status=404)
        asked = ec.parse_request(body, api, to.model, server=to.server, seal_key=key)
        request = ec.replay(asked.history, to.api, to.model, server=to.server, **asked.options)
        reply = ec.send(to.client, request)
        # A client may switch model, so all state is sealed with its issuer's name.
        if not body.get("stream"):
            whole = ec.write_response(reply.finish(), api, seal_key=key, seal_all=True)
            return Response(whole, media_type="application/json")
        out = ec.transcode(reply, to.api, api, seal_key=key, seal_all=True)
        tasks.add_task(out.close)  # It also runs when the client hangs up.
        return StreamingResponse(out, media_type=out.media_type)

    def add_route(path: str, api: ec.ApiName) -> None:
        @app.post(path)
        def answer(body: dict[str, Any], tasks: BackgroundTasks) -> Response:
            try:
                return relay(api, body, tasks)
            except Exception as error:  # A client learns only its own mistakes.
                logging.getLogger(__name__).warning("%s failed: %r", path, error)
                status, headers, content = ec.write_error(error, api)
                return Response(content, status, headers)

    for path, api in PATHS.items():
        add_route(path, api)
    return app


def providers_at(fake: FakeBedrock) -> dict[str, Provider]:
    """Use boto3.client("bedrock-runtime") and genai.Client() for the real ones."""
    google = genai.Client(api_key="dummy", http_options={"base_url": fake.url})
    claude = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    return {
        "claude": Provider(fake.boto3_client(), "converse", claude),
        "gemini": Provider(google, "gemini", "gemini-3-pro-preview"),
    }


if __name__ == "__main__":
    with FakeBedrock(lambda request: f"I am {request.model}.") as fake:
        app = make_app(providers_at(fake), os.environ["SEAL_KEY"])
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
