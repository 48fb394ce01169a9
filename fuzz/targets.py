"""Every target that can run here, by name."""

from functools import cache, partial
from importlib.util import find_spec

from fuzz import documents, frameworks, gateways, mutators, seeds, streams
from fuzz.histories import FORMATS
from fuzz.oracles import APIS
from fuzz.target import Target

_FRAMEWORKS = {
    "langchain": ("langchain_core", frameworks.langchain),
    "pydantic-ai": ("pydantic_ai", frameworks.pydantic_ai),
}
SKIPPED = {name: package for name, (package, _) in _FRAMEWORKS.items() if not find_spec(package)}
"""The others, each with the package that it lacks."""

TARGETS = {
    "frames": Target(streams.frames, cache(seeds.frames), mutators.frames),
    "headers": Target(streams.headers, cache(seeds.headers), mutators.headers),
    "sse": Target(streams.sse, cache(seeds.sse), mutators.sse),
    "array": Target(streams.array, cache(seeds.arrays), mutators.json_text),
    **{
        api: Target(
            partial(streams.events, api), cache(partial(seeds.events, api)), mutators.document
        )
        for api in APIS
    },
    "reply": Target(streams.reply, cache(seeds.replies), mutators.document),
    "preview": Target(documents.preview, cache(seeds.tool_inputs), mutators.json_text),
    **{
        f"loads-{format}": Target(
            partial(documents.loads, format),
            cache(partial(seeds.stored, format)),
            partial(mutators.stored, format),
        )
        for format in FORMATS
    },
    "replay": Target(documents.messages, cache(seeds.requests), mutators.document),
    "request": Target(documents.request, cache(seeds.whole_requests), mutators.document),
    "flat": Target(documents.flat, cache(seeds.flat_records), mutators.document),
    "dict": Target(documents.dicts, cache(seeds.dicts), mutators.document),
    "transcode": Target(gateways.transcode, cache(seeds.sources), mutators.document),
    "seals": Target(gateways.seals, cache(seeds.seals), mutators.document),
    "diagnose": Target(documents.diagnose, cache(seeds.errors), mutators.json_text),
    "unwrap": Target(documents.saved, cache(seeds.saved_files), mutators.saved),
    **{
        name: Target(
            partial(frameworks.messages, adapter),
            cache(partial(frameworks.saved, adapter, seeds.short_histories)),
            mutators.document,
        )
        for name, (_, adapter) in _FRAMEWORKS.items()
        if name not in SKIPPED
    },
}
