"""The rules that make a request valid. Each is written once, for all APIs."""
