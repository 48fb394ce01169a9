"""The serializer of an accelerated client. It writes regular Converse bodies itself.

It stands where botocore's stood, and is no event hook. So every hook that may change the parameters
has run before it, and every later one sees a whole request.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from botocore.serialize import RestJSONSerializer
from botocore.validate import ParamValidationDecorator, ParamValidator

from eventcodec._jsontext import encode_json
from eventcodec.integrations.boto._params import CHECKED_TRAITS, OperationInput

_OPERATIONS = ("Converse", "ConverseStream")


def accelerate_requests(client: Any) -> None:
    """Replace the client's serializer, if it is botocore's own and checks only what we do."""
    stock = writer = getattr(client, "_serializer", None)
    if isinstance(stock, ParamValidationDecorator) and _validates_as_we_do(stock):
        writer = getattr(stock, "_serializer", None)
    if type(writer) is RestJSONSerializer:
        client._serializer = AcceleratedSerializer(stock, writer, client.meta.service_model)


def _validates_as_we_do(stock: Any) -> bool:
    validator = getattr(stock, "_param_validator", None)
    return (
        type(stock) is ParamValidationDecorator
        and type(validator) is ParamValidator
        and CHECKED_TRAITS.issuperset(getattr(validator, "VALIDATED_METADATA_ATTRS", ()))
    )


class AcceleratedSerializer:
    """`stock` is the client's own serializer, and `writer` is the same without validation."""

    def __init__(self, stock: Any, writer: Any, service: Any) -> None:
        self._stock = stock
        self._writer = writer
        self._inputs = {
            name: OperationInput(service.operation_model(name).input_shape)
            for name in _OPERATIONS
            if name in service.operation_names
        }

    def serialize_to_request(self, parameters: Any, operation_model: Any) -> Any:
        known = self._inputs.get(operation_model.name)
        if known is not None and known.is_regular(parameters):
            # A document may be None, which botocore omits at this level alone.
            fields = {name: value for name, value in parameters.items() if value is not None}
            in_url = {name: fields.pop(name) for name in known.url_names if name in fields}
            request = self._writer.serialize_to_request(in_url, operation_model)
            with suppress(ValueError):  # A surrogate, or an integer with too many digits.
                return {**request, "body": encode_json(fields)}
        return self._stock.serialize_to_request(parameters, operation_model)
