"""Bytes to frames and server-sent events. Nothing here knows a model."""
