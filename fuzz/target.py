"""What a target is. Its input is a few bytes that choose settings, and then a body."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from fuzz.mutators import Mutation, blind_bytes

_SETTINGS_SIZE = 2
_SETTINGS_PER_BODY = 3


class Target(NamedTuple):
    examine: Callable
    """Takes a body and a `Random` for settings. Gives all results, or raises for a finding."""
    bodies: Callable
    """Gives the bodies to start from."""
    mutator: Callable
    """Takes a body and a `Mutation`, and gives another body."""

    def inputs(self):
        random = Random(0)
        return [
            random.randbytes(_SETTINGS_SIZE) + body
            for body in self.bodies()
            for _ in range(_SETTINGS_PER_BODY)
        ]

    def check(self, data):
        return self.examine(data[_SETTINGS_SIZE:], Random(data[:_SETTINGS_SIZE]))

    def mutate(self, data, random, mutate_bytes=blind_bytes):
        settings, body = data[:_SETTINGS_SIZE], data[_SETTINGS_SIZE:]
        if random.random() < 0.2:
            settings = random.randbytes(_SETTINGS_SIZE)
        if random.random() < 0.1:  # A corpus drifts towards inputs that fail at once.
            body = random.choice(self.bodies())
        return settings + self.mutator(body, Mutation(random, mutate_bytes, self.bodies()))
