"""Test code against real bytes and a strict service, with no network."""

from eventcodec.testing.rules.check import check_request

__all__ = ["check_request"]
