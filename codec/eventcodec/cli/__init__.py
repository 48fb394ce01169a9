"""The `eventcodec` command."""
