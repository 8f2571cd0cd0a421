"""JUnit XML, which CI systems show as tests."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from indoubt.text import plain, plain_lines

State = Literal["passed", "failure", "error", "skipped"]


@dataclass
class Check:
    """One test case."""

    group: str
    name: str
    state: State = "passed"
    message: str = ""
    detail: str = ""


def junit_xml(suite: str, checks: Sequence[Check], seconds: float) -> str:
    states = Counter(check.state for check in checks)
    totals = {"tests": len(checks), "failures": states["failure"], "errors": states["error"]}
    attributes = {"name": plain(suite), "time": f"{seconds:.3f}"} | {key: str(value) for key, value in totals.items()}
    root = ElementTree.Element("testsuites", attributes)
    parent = ElementTree.SubElement(root, "testsuite", attributes, skipped=str(states["skipped"]))
    for check in checks:
        case = ElementTree.SubElement(parent, "testcase", classname=plain(check.group), name=plain(check.name))
        if check.state != "passed":
            ElementTree.SubElement(case, check.state, message=plain(check.message)).text = plain_lines(check.detail)
        elif check.detail:
            ElementTree.SubElement(case, "system-out").text = plain_lines(check.detail)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
