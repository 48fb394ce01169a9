"""The rules that turn a history into a request that a model accepts. They know no API.

Each API lists the rules that it needs, in order. `rule.py` says how they run.
"""
