"""The public classes as ordinary Python classes. The suite runs this on each build."""

import copy
import gc
import inspect
import pickle
import weakref
from contextlib import suppress
from unittest import mock

import pytest

import eventcodec as ec
from tests.streaming.samples import CONVERSE

READERS = {
    ec.FrameDecoder: ec.FrameDecoder,
    ec.EventDecoder: lambda: ec.EventDecoder("converse"),
    ec.MessageBuilder: lambda: ec.MessageBuilder("converse", None),
    ec.ToolInputPreview: ec.ToolInputPreview,
    ec.MessageStream: lambda: ec.stream(CONVERSE, "converse", None),
    ec.AsyncMessageStream: lambda: ec.astream(CONVERSE, "converse", None),
}
CLASSES = {**READERS, ec.PartialInput: lambda: ec.ToolInputPreview().snapshot()}


def public_methods(kind):
    names = [name for name in dir(kind) if not name.startswith("_")]
    return [name for name in names if callable(getattr(kind, name))]


def test_every_public_class_and_function_has_a_signature():
    for name in ec.__all__:
        value = getattr(ec, name)
        if value in CLASSES or (callable(value) and name.islower()):
            assert "args" not in inspect.signature(value).parameters, name
    assert str(inspect.signature(ec.EventDecoder)).startswith("(api: 'ApiName', *, limits: ")
    assert inspect.iscoroutinefunction(ec.aread_message)


@pytest.mark.parametrize("kind", CLASSES)
def test_methods_have_signatures_and_can_be_patched(kind):
    instance = CLASSES[kind]()
    for name in public_methods(kind):
        assert next(iter(inspect.signature(getattr(kind, name)).parameters)) == "self"
        with mock.patch.object(kind, name, mock.Mock(return_value="patched")):
            assert getattr(instance, name)() == "patched"
        assert not isinstance(getattr(instance, name), mock.Mock)


@pytest.mark.parametrize("kind", READERS)
def test_an_instance_takes_patches_and_weak_references(kind):
    instance = READERS[kind]()
    name = public_methods(kind)[0]
    with mock.patch.object(instance, name, mock.Mock(return_value="patched")):
        assert getattr(instance, name)() == "patched"
    instance.itself = instance
    reference = weakref.ref(instance)
    del instance
    gc.collect()
    assert reference() is None


def test_a_subclass_may_add_and_override():
    class Counting(ec.MessageBuilder):
        def __init__(self):
            super().__init__("converse", None)
            self.size = 0

        def feed(self, chunk):
            self.size += len(chunk)
            return super().feed(chunk)

    builder = Counting()
    builder.feed(CONVERSE)
    assert (builder.size, builder.finish().text) == (len(CONVERSE), "Hi 😀")


@pytest.mark.parametrize("kind", CLASSES)
def test_a_subclass_that_skips_the_constructor_raises_and_never_crashes(kind):
    careless = type("Careless", (kind,), {"__init__": lambda self: None})
    arguments = {
        "feed": ['{"a":[' if kind is ec.ToolInputPreview else CONVERSE],
        "add": [{}],
        "get": ["a"],
        "fail": [ec.TruncatedStreamError("cut")],
    }
    for name in public_methods(kind):
        with pytest.raises((AttributeError, TypeError)):
            outcome = getattr(careless(), name)(*arguments.get(name, ()))
            if inspect.isawaitable(outcome):
                outcome.send(None)
    for name in dir(kind):
        with suppress(AttributeError, TypeError):
            getattr(careless(), name)
    with pytest.raises((AttributeError, TypeError)):
        anext(careless()).send(None) if hasattr(kind, "__anext__") else next(iter(careless()))


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_reader_refuses_to_be_copied(kind, duplicate):
    with pytest.raises(ec.ArgumentError, match=f"a {kind.__name__} cannot be copied"):
        duplicate(READERS[kind]())


def test_a_preview_snapshot_is_its_own_copy():
    view = ec.ToolInputPreview().snapshot()
    assert copy.copy(view) is copy.deepcopy(view) is view
    with pytest.raises(ec.ArgumentError, match="cannot be pickled"):
        pickle.dumps(view)
