"""The ways in which people save a body."""

import base64
import gzip
import json

KEY = "dummy-secret"
GATEWAY = "https://gateway.example/ask"


def zipped(data):
    return gzip.compress(data, mtime=0)


def chunked(data, size=100):
    parts = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in [*parts, b""])


def curl(data, *headers, status="HTTP/1.1 200 OK"):
    return "\r\n".join([status, f"Set-Cookie: {KEY}", *headers, "", ""]).encode() + data


def lines(values, **options):
    return "".join(json.dumps(value, **options) + "\n" for value in values).encode()


def har_entry(reply=b"", request=None, url=GATEWAY, status=200, method="POST"):
    headers = [{"name": "Authorization", "value": KEY}]
    return {
        "request": {
            "method": method,
            "url": f"{url}?key={KEY}",
            "headers": headers,
            "postData": {"text": json.dumps(request)} if request else {},
        },
        "response": {
            "status": status,
            "headers": headers,
            "content": {"text": base64.b64encode(reply).decode(), "encoding": "base64"},
        },
    }


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1).encode()


def cassette(reply, request=None, url=GATEWAY, status=200):
    headers = {"x-api-key": [KEY]}  # It is used twice, so YAML writes an alias.
    body = request and json.dumps(request)
    call = {
        "request": {"method": "POST", "uri": url, "headers": headers, "body": body},
        "response": {"status": {"code": status}, "headers": headers, "body": {"string": reply}},
    }
    return {"interactions": [call], "version": 1}


def as_yaml(value):
    import yaml

    return yaml.dump(value).encode()


def log_record(operation, model, request, reply):
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": "2026-01-02T03:04:05Z",
        "operation": operation,
        "modelId": model,
        "input": {"inputBodyJson": request},
        "output": {"outputBodyJson": reply},
    }
