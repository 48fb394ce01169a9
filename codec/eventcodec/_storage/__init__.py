"""Histories at rest: as bytes, as flat records, and in SQLite or PostgreSQL."""
