"""Keeps `make fuzz` in working order without atheris."""

import pytest

from fuzz.properties import EXAMPLES


@pytest.mark.parametrize("check", EXAMPLES)
def test_each_example_has_the_properties(check):
    for example in EXAMPLES[check]:
        check(example)
