"""The least that any hand-written reader does: split the body, and parse each event's JSON.

These check nothing and build no message.
"""

import json
from base64 import b64decode


def over_sse(chunks):
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                json.loads(line[6:])


def over_frames(chunks, has_envelopes=False):
    rest = b""
    for chunk in chunks:
        data, start = rest + chunk, 0
        while start + 4 <= len(data):
            end = start + int.from_bytes(data[start : start + 4])
            if end > len(data):
                break
            headers = int.from_bytes(data[start + 4 : start + 8])
            event = json.loads(data[start + 12 + headers : end - 4])
            if has_envelopes:
                json.loads(b64decode(event["bytes"]))
            start = end
        rest = data[start:]
