"""Histories to bytes and to databases, and back."""
