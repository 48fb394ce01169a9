"""Blocks by index, in amortised buffers. Nothing here knows a provider."""
