import math

import pytest


@pytest.fixture
def quick_calls(monkeypatch):
    """On a busy machine any call may seem slow, and is then written before it is judged."""
    monkeypatch.setattr("evotrace.tracing._stream.SLOW_SECONDS", math.inf)
