"""The program reads its state while the engine writes it."""

import pytest
from tests.program import engine
from tests.support.configs import config


def failing(monkeypatch, times):
    invoke, left = engine.Run.Invoke, iter(range(times))

    def flaky(self, request):
        if request.tok.endswith("readStackResourceOutputs") and next(left, None) is not None:
            response = engine.resource_pb2.ResourceInvokeResponse()
            response.failures.add(reason="failed to load checkpoint: EOF")
            return response
        return invoke(self, request)

    monkeypatch.setattr(engine.Run, "Invoke", flaky)


def test_a_state_that_is_being_saved_is_read_again(founded, monkeypatch):
    failing(monkeypatch, 1)
    assert not engine.differences(founded, engine.run(config({"addons.kured": True}), after=founded))


def test_a_state_that_stays_unreadable_is_not_taken_for_an_empty_one(monkeypatch):
    failing(monkeypatch, 100)
    with pytest.raises(Exception, match="failed to load checkpoint"):
        engine.run(config({}))
