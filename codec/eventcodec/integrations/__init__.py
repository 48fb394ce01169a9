"""Glue for SDKs. None is imported until it is used."""
