"""Compares two engines' answers to one query."""

import math
import re
from itertools import zip_longest

SKETCH = re.compile(r"\b(uniq|quantile|median)(?!s?Exact)\w*\s*\(")
FRACTION = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
NUMBER = re.compile(r"((?<![\w:-])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w:-]))")


def same_line(expected: str, actual: str, sketch: bool) -> bool:
    """Text and integers match exactly and floats to 1e-9. In a query that uses a sketch, numbers match to 5%."""
    pattern, tolerance = (NUMBER, 0.05) if sketch else (FRACTION, 1e-9)
    left, right = pattern.split(expected), pattern.split(actual)
    if len(left) != len(right):  # one side printed a whole number where the other has a rounding tail
        left, right = NUMBER.split(expected), NUMBER.split(actual)
    return left[::2] == right[::2] and all(
        math.isclose(float(a), float(b), rel_tol=tolerance) for a, b in zip(left[1::2], right[1::2])
    )


def first_difference(query: str, expected: str, actual: str) -> str | None:
    sketch = bool(SKETCH.search(query))
    for number, (left, right) in enumerate(zip_longest(expected.splitlines(), actual.splitlines()), 1):
        if left is None or right is None or not same_line(left, right, sketch):
            return f"line {number}: ClickHouse {left!r:.150}, rollhouse {right!r:.150}"
    return None
