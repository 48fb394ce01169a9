import json
from typing import NamedTuple

import pytest

from eventcodec.cli._main import main


class Result(NamedTuple):
    status: int
    data: bytes
    messages: str

    @property
    def text(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfdbinary):
    """Runs the command in an empty folder. `given` becomes its input file."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, given=None):
        if given is not None:
            data = given if isinstance(given, bytes) else json.dumps(given).encode()
            (tmp_path / "input").write_bytes(data)
            arguments += ("input",)
        status = main(arguments)
        out, err = capfdbinary.readouterr()
        assert b"Traceback" not in err, err.decode()
        return Result(status, out, err.decode())

    return run
