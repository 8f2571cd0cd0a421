import re
from pathlib import Path

import pytest

from indoubt import toolkit

PAGE = Path(__file__).parents[2] / "docs" / "built-in-checkers.md"


def test_every_documented_name_can_be_imported():
    table = PAGE.read_text().partition("| Name | Gives |")[2].partition("\n\n")[0]
    documented = {*re.findall(r"`(\w+)\(", table), *re.findall(r"`([A-Z]\w+)`", table)}
    assert documented | {"Tally"} == set(toolkit.__all__)
    assert all(getattr(toolkit, name) for name in documented)


def test_another_name_cannot():
    with pytest.raises(ImportError):
        from indoubt.toolkit import Matching  # noqa: F401
