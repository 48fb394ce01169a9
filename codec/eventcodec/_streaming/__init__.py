"""Streams to events, deltas and messages."""
