"""The shape of a `content_block_delta` that carries a piece of text."""

from msgspec import field

from eventcodec.apis.shapes import Index, Shape


class TextPiece(Shape, tag="text_delta"):
    text: str


class ThinkingPiece(Shape, tag="thinking_delta"):
    text: str = field(name="thinking")
    estimated_tokens: float | None = None  # For a progress display only; usage has the count.


class InputPiece(Shape, tag="input_json_delta"):
    text: str = field(name="partial_json")


class SignaturePiece(Shape, tag="signature_delta"):
    text: str = field(name="signature")


class BlockDelta(Shape, tag="content_block_delta"):
    index: Index
    delta: TextPiece | ThinkingPiece | InputPiece | SignaturePiece
    replayed: bool | None = None  # It was shown before the reply was resumed.


PIECES = ("text_delta", "thinking_delta", "input_json_delta", "signature_delta")
