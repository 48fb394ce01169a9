"""What kind of media some bytes are, from their content, a MIME type or a file's name."""

from __future__ import annotations

import re
from typing import Literal

MediaKind = Literal["image", "document", "audio", "video"]
MediaType = tuple[MediaKind, str]
"""A kind and a format, such as ("image", "png")."""

TEXT_FORMATS = ("txt", "md", "csv", "html")
"""The formats of documents whose bytes are plain text."""

_OFFICE = "application/vnd.openxmlformats-officedocument"
# Each format's MIME types and other extensions. Where two share a name, the first has it.
_SPELLINGS: dict[MediaType, str] = {
    ("image", "png"): "image/png",
    ("image", "jpeg"): "image/jpeg image/jpg image/pjpeg jpg jpe",
    ("image", "gif"): "image/gif",
    ("image", "webp"): "image/webp",
    ("image", "heic"): "image/heic",
    ("image", "avif"): "image/avif",
    ("image", "bmp"): "image/bmp",
    ("image", "tiff"): "image/tiff tif",
    ("document", "pdf"): "application/pdf",
    ("document", "txt"): "text/plain application/json application/xml text json xml log",
    ("document", "md"): "text/markdown markdown",
    ("document", "csv"): "text/csv",
    ("document", "html"): "text/html htm",
    ("document", "doc"): "application/msword",
    ("document", "docx"): f"{_OFFICE}.wordprocessingml.document",
    ("document", "xls"): "application/vnd.ms-excel",
    ("document", "xlsx"): f"{_OFFICE}.spreadsheetml.sheet",
    ("video", "mp4"): "video/mp4 m4v",
    ("video", "mov"): "video/quicktime",
    ("video", "mkv"): "video/x-matroska",
    ("video", "webm"): "video/webm",
    ("video", "flv"): "video/x-flv",
    ("video", "mpeg"): "video/mpeg",
    ("video", "mpg"): "",
    ("video", "wmv"): "video/x-ms-wmv",
    ("video", "three_gp"): "video/3gpp 3gp",
    ("audio", "mp3"): "audio/mpeg audio/mp3",
    ("audio", "wav"): "audio/wav audio/x-wav audio/wave",
    ("audio", "flac"): "audio/flac",
    ("audio", "ogg"): "audio/ogg",
    ("audio", "opus"): "audio/opus",
    ("audio", "aac"): "audio/aac",
    ("audio", "m4a"): "audio/mp4 audio/x-m4a",
    ("audio", "webm"): "audio/webm",
}
_BY_SPELLING = {
    spelling: found
    for found, spellings in reversed(_SPELLINGS.items())
    for spelling in (found[1], *spellings.split())
}
_SIGNATURES: tuple[tuple[bytes, MediaType], ...] = (
    (rb"\x89PNG", ("image", "png")),
    (rb"\xff\xd8\xff", ("image", "jpeg")),
    (rb"GIF8[79]a", ("image", "gif")),
    (rb"RIFF....WEBP", ("image", "webp")),
    (rb"....ftyp(heic|heix|mif1)", ("image", "heic")),
    (rb"....ftypavif", ("image", "avif")),
    (rb"BM....\0\0\0\0", ("image", "bmp")),
    (rb"II\*\0|MM\0\*", ("image", "tiff")),
    (rb"%PDF", ("document", "pdf")),
    (rb"RIFF....WAVE", ("audio", "wav")),
    (rb"ID3[\2-\4]|\xff[\xfb\xf3\xf2]", ("audio", "mp3")),
    (rb"fLaC[\0\x80]", ("audio", "flac")),
    (rb"OggS\0", ("audio", "ogg")),
    (rb"\0...ftypM4A", ("audio", "m4a")),
    (rb"\0...ftypqt", ("video", "mov")),
    (rb"\0...ftyp3gp", ("video", "three_gp")),
    (rb"\0...ftyp", ("video", "mp4")),
    (rb"\x1a\x45\xdf\xa3.{0,40}webm", ("video", "webm")),
    (rb"\x1a\x45\xdf\xa3", ("video", "mkv")),
)
_ZIP = b"PK\3\4"


def type_of_label(label: str) -> MediaType | None:
    """The type that a format, an extension or a MIME type names."""
    spelling = label.partition(";")[0].strip().lower().removeprefix(".")
    if spelling not in _BY_SPELLING and spelling.startswith("text/"):
        return ("document", "txt")
    return _BY_SPELLING.get(spelling)


def mime_type_of(kind: str, format: str | None) -> str | None:
    """The MIME type for a format, which may be one already."""
    if format is None or "/" in format:
        return format
    usual = _SPELLINGS.get((kind, format), "").partition(" ")[0]  # type: ignore[arg-type]
    return usual or (None if kind == "document" else f"{kind}/{format}")


def type_of_mime(mime: str) -> MediaType:
    """The type whose `mime_type_of` is exactly this."""
    known = type_of_label(mime)
    if known is not None and mime_type_of(*known) == mime:
        return known
    kind = mime.partition("/")[0].lower()
    return kind if kind in ("image", "audio", "video") else "document", mime  # type: ignore[return-value]


def type_of_name(name: str) -> MediaType | None:
    """The type that the extension of a file's name or address shows."""
    path = re.split("[?#]", name)[0] if "://" in name else name
    return type_of_label(path.rpartition(".")[2]) if "." in path else None


def type_of_content(data: bytes) -> MediaType | None:
    """The type that the bytes themselves show. Plain text shows none."""
    for signature, found in _SIGNATURES:
        if re.match(signature, data, re.DOTALL):
            return found
    if data.startswith(_ZIP):  # An archive lists its members' names uncompressed.
        if b"word/document.xml" in data:
            return ("document", "docx")
        if b"xl/workbook.xml" in data:
            return ("document", "xlsx")
    return None


def as_text(data: bytes) -> str | None:
    """The bytes as text, if they are UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
