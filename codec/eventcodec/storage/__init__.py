"""Durable conversations, in SQLite or PostgreSQL."""
