"""The shape of a generateContent request. Kinds of part that are not listed here pass.

The service reads protocol buffers from JSON. So a name may be in either case, `null` is the same as
absence, and one object may stand for a list of one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eventcodec.testing._apis.gemini import rules, state
from eventcodec.testing._fields import (
    JsonObject,
    Rejection,
    WrongType,
    bracketed,
    expect,
    objects,
    optional,
)
from eventcodec.testing._models import Model
from eventcodec.testing._prompt import BasePrompt, Exchange, enforce

_BESIDE_DATA = ("thought", "thoughtSignature", "videoMetadata", "mediaResolution", "partMetadata")
_KINDS = (
    "text", "inlineData", "fileData", "functionCall", "functionResponse", "executableCode",
    "codeExecutionResult", "toolCall", "toolResponse",
)  # fmt: skip
_STRUCTS = {"functionCall": "args", "functionResponse": "response"}


@dataclass
class Part:
    kind: str
    """The name of the member that holds its data."""
    path: str
    fields: JsonObject
    signature: str | None

    @property
    def name(self) -> str:
        return str(self.fields.get("name", ""))


@dataclass
class Content:
    role: str
    parts: list[Part]

    def of_kind(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]


class GeminiPrompt(BasePrompt):
    def __init__(self, body: JsonObject, model: Model) -> None:
        super().__init__(body, model)
        self.is_for_vertex = model.server == "vertex"
        self.is_for_google = model.server in ("google", "vertex")
        fields = _camel_cased(body)
        try:
            self.contents = [self._content(*each) for each in _repeated(fields, "contents")]
            system = _camel_cased(optional(fields, "systemInstruction", dict) or {})
            self.system = [
                _part(*each) for each in _repeated(system, "parts", "system_instruction.")
            ]
            self.functions = [
                declaration
                for path, tool in _repeated(fields, "tools")
                for declaration in _repeated(tool, "functionDeclarations", f"{path}.")
            ]
        except WrongType as wrong:
            raise Rejection(f"Invalid value at '{bracketed(wrong.path)}'") from None
        if not self.contents:
            raise rules.field_fault("contents", "contents is not specified")

    @property
    def parts(self) -> list[Part]:
        return [part for content in self.contents for part in content.parts]

    def check(self) -> None:
        enforce(rules.GOOGLE_RULES if self.is_for_google else rules.RULES, self)

    def state_faults(self, earlier: Sequence[Exchange]) -> Iterable[Rejection]:
        returned = [state.Signed(p.signature, p.kind, p.name) for p in self.parts if p.signature]
        return state.faults(returned, self.model, earlier) if self.is_for_google else ()

    def _content(self, path: str, content: JsonObject) -> Content:
        for name in content:
            if name not in ("role", "parts"):
                raise rules.unknown_name(name, path)
        role = optional(content, "role", str, path) or "user"
        if role not in ("user", "model"):
            raise Rejection("Please use a valid role: user, model.")
        parts = [_part(*each) for each in _repeated(content, "parts", f"{path}.")]
        if not parts and self.is_for_vertex:
            raise Rejection(
                "Unable to submit request because it must include at least one parts field, which "
                "describes the prompt input."
            )
        if not parts:
            raise rules.field_fault(f"{path}.parts", "contents.parts must not be empty.")
        return Content(role, parts)


def _part(path: str, part: JsonObject) -> Part:
    kinds = [name for name in part if name in _KINDS]
    if len(kinds) > 1:
        raise Rejection(
            f"Invalid value at '{bracketed(path)}' (oneof), oneof field 'data' is already set. "
            f"Cannot set '{kinds[1]}'"
        )
    kind = next(iter(kinds or [name for name in part if name not in _BESIDE_DATA]), None)
    if kind is None:
        reason = "required oneof field 'data' must have one initialized field"
        raise rules.field_fault(f"{path}.data", reason)
    signature = optional(part, "thoughtSignature", str, path)
    if signature and state.decoded(signature) is None:
        raise Rejection(
            f"Invalid value at '{bracketed(path)}.thought_signature' (TYPE_BYTES), Base64 decoding "
            f'failed for "{signature}"'
        )
    inner = path + "." + re.sub("[A-Z]", r"_\g<0>", kind).lower()
    if kind == "text":
        expect(part[kind], str, inner)
    if kind == "text" or not kinds:
        return Part(kind, inner, part, signature)
    fields = _camel_cased(expect(part[kind], dict, inner))
    if struct := _STRUCTS.get(kind):
        if isinstance(fields.get(struct), list):
            raise rules.unknown_name(
                struct, inner, "Proto field is not repeating, cannot start list"
            )
        optional(fields, struct, dict, inner)
    return Part(kind, inner, fields, signature)


def _repeated(owner: JsonObject, name: str, prefix: str = "") -> list[tuple[str, JsonObject]]:
    value = owner.get(name, [])
    listed = objects([value] if isinstance(value, dict) else value, prefix + name)
    return [(path, _camel_cased(fields)) for path, fields in listed]


def _camel_cased(fields: JsonObject) -> JsonObject:
    return {
        re.sub("_([a-z])", lambda letter: letter[1].upper(), str(name)): value
        for name, value in fields.items()
        if value is not None
    }
