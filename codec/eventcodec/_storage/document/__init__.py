"""Histories as bytes. It does no I/O, so flat records and the store can both build on it."""
