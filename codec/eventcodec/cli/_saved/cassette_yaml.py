"""A cassette's YAML as plain data, within limits. No tag in it can run code."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from eventcodec.cli._files import MAX_INPUT_SIZE
from eventcodec.cli._status import InputError
from eventcodec.limits import DEPTH_CEILING

_NODE_SIZE = 512  # About the memory that PyYAML takes for one.


def is_cassette(data: bytes) -> bool:
    return bool(re.search(rb"(?m)^(?:http_)?interactions:", data))


def load_cassette(data: bytes) -> Any:
    try:
        import yaml
    except ImportError:
        raise InputError("a YAML cassette needs PyYAML: pip install 'eventcodec[yaml]'") from None

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor("!binary", loader.construct_yaml_binary)  # Ruby's spelling.
    loader.add_constructor("tag:yaml.org,2002:int", _integer)
    loader.add_constructor("tag:yaml.org,2002:timestamp", _untagged)
    loader.add_constructor(None, _untagged)
    try:
        _check_size(yaml.parse(data, loader))
        return yaml.load(data, loader)
    except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
        # PyYAML's own message quotes the line, which may be a header.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"the cassette's YAML is damaged or cut{place}") from None


def _untagged(loader: Any, node: Any) -> Any:
    """Recorders tag tuples, buffers and more with classes of their own."""
    return getattr(loader, f"construct_{node.id}")(node)


def _integer(loader: Any, node: Any) -> Any:
    # YAML reads 1:2:3 in base 60, in quadratic time.
    return node.value if ":" in node.value else loader.construct_yaml_int(node)


def _check_size(events: Iterable[Any]) -> None:
    """Refuse what is too deep, or too large once each alias stands for all that it names."""
    import yaml

    total = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, MAX_INPUT_SIZE)  # One inside itself has no end.
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = _NODE_SIZE + len(event.value)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            total += _NODE_SIZE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = total - before
        if len(open_nodes) > DEPTH_CEILING:
            raise InputError(f"the cassette is nested more than {DEPTH_CEILING} deep")
        if total > MAX_INPUT_SIZE:
            raise InputError("the cassette expands past the limit of 1 GiB")
