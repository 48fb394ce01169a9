"""All that knows a provider's spelling, in and out. A new API is a folder and a registry line."""
