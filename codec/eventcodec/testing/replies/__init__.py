"""A message as each API sends it."""
