"""Tests wait for a condition, never for a fixed time."""

import time
from collections.abc import Callable
from typing import Any

PATIENCE_SECONDS = 90


def wait_for(what: str, probe: Callable[[], Any], seconds: float = PATIENCE_SECONDS) -> Any:
    """The first true value that `probe` gives."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return value


def wait_until_equal(probe: Callable[[], Any], expected: Any) -> None:
    __tracebackhide__ = True
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (value := probe()) != expected:
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {PATIENCE_SECONDS} s for\n{expected!r}, but it is\n{value!r}")
        time.sleep(0.05)
