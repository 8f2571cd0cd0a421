"""Runs what the README and docs/ show, each page in a folder of its own, and checks their links and tables.

To stay quick, a `bench` of the whole corpus is narrowed with -k, only a few cases are generated, a sweep gets
--quick, and all use the embedded back end. Of a `make` command, only the target is checked.
tests/corpus/test_pages.py runs the SQL of the-fix.md.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from indoubt.bundled import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

# The files that the pages take to be the reader's own.
SCHEMA = "CREATE TABLE credits (key text PRIMARY KEY, amount int)"
CREDIT = """
import os, psycopg

def credit(url):
    for _ in range(3):
        try:
            with psycopg.connect(url, autocommit=True) as connection:
                return connection.execute("INSERT INTO credits VALUES ('a', 100) ON CONFLICT DO NOTHING")
        except psycopg.OperationalError:
            pass
    raise SystemExit(75)

if __name__ == "__main__":
    credit(os.environ["DATABASE_URL"])
"""


def blocks(page, language):
    return [text for found, text in FENCE.findall(PAGES[page].read_text()) if found == language]


def examples(language, mark):
    return [
        pytest.param(text, id=f"{page}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language), 1)
        if re.search(mark, text, re.MULTILINE)
    ]


def commands(page):
    """The lines of its `sh` blocks, and the commands in its indented blocks, in order."""
    text = FENCE.sub(lambda m: re.sub(r"(?m)^(?=.)", "\0", m[2]) if m[1] == "sh" else "", PAGES[page].read_text())
    text = re.sub(r"\\\n\0?", " ", text)
    return re.findall(r"(?m)^(?:\0| {4}(?=(?:indoubt|make|sudo) ))(.+)", text)


def runnable(page):
    return [line for line in commands(page) if not line.startswith(("make ", "sudo ", "#"))]


def quickened(command, keyword="lost-reply-credit/retry"):
    if " -k " not in command:
        command = re.sub(r"--generate \d+", "--generate 3", command)
    narrow = "" if re.search(r" -k |--generate |\.ya?ml\b", command.partition("#")[0]) else f"-k {keyword}"
    command = command.replace("indoubt bench", f"indoubt bench --backend embedded {narrow}", 1)
    return command.replace("indoubt sweep", "indoubt sweep --backend embedded --quick", 1)


def run(folder, command, status=0):
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "schema.sql").write_text(SCHEMA)
    (tmp_path / "credit.py").write_text(CREDIT)
    return tmp_path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    run(folder, quickened("indoubt bench -k lost-reply-credit/retry/default --out ."))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_the_commands_of_a_page_run_in_order(page, folder):
    for name in ("examples", "corpus"):
        (folder / name).symlink_to(ROOT / name)
    if not any("new-checker" in command for command in runnable(page)):
        for name in ("mine.py", "my_checker.py"):
            shutil.copy(ROOT / "examples/resent.py", folder / name)
    if scenarios := [text for text in blocks(page, "yaml") if text.startswith("title:")]:
        (folder / "credit.yaml").write_text(scenarios[0])
    shown = re.findall(r"(?m)^indoubt show \S+ (\S+)", "\n".join(runnable(page)))
    for command in runnable(page):
        run(folder, quickened(command, *shown[:1]), status=1 if command.endswith(" naive") else 0)
    for path in folder.rglob("results.json"):
        assert [name for name, score in results(path.parent)["checkers"].items() if score["errors"]] == []


@pytest.mark.parametrize("text", examples("yaml", r"\Atitle:"))
def test_a_whole_scenario_plays_as_it_expects(text, folder):
    (folder / "example.yaml").write_text(text)
    run(folder, quickened("indoubt bench example.yaml --out out"))
    assert {case["status"] for case in results(folder / "out")["cases"]} == {"played"}


@pytest.mark.parametrize("text", examples("python", r"^SEES = "))
def test_a_checker_catches_a_lost_reply(text, folder, recorded):
    (folder / "example.py").write_text(text)
    (folder / "recorded").symlink_to(recorded)
    run(folder, "indoubt score recorded --checker example.py --out out")
    score = results(folder / "out")["checkers"]["example"]
    assert (score["duplicates"], score["false_alarms"], score["errors"]) == ({"caught": 1, "missed": 0}, 0, 0)


@pytest.mark.parametrize("text", examples("python", r"^def test_"))
def test_a_pytest_example_passes(text, folder):
    (folder / "test_example.py").write_text(f"from credit import credit\n\n{text}")
    assert " passed" in run(folder, "python -m pytest --indoubt-backend embedded test_example.py")


def test_each_kind_of_example_is_found():
    assert examples("yaml", r"\Atitle:") and examples("python", r"^SEES = ") and examples("python", r"^def test_")
    assert {"README.md", "checkers.md", "ci.md", "sweep.md"} <= {page for page in PAGES if runnable(page)}


@pytest.mark.parametrize("page", PAGES)
def test_fragments_parse_and_make_targets_exist(page):
    for language, parse in {"json": json.loads, "yaml": yaml.safe_load}.items():
        assert all(isinstance(parse(text), dict | list) for text in blocks(page, language))
    named = re.findall(r"(?m)(?:`|^ {4}|^)(?:sudo )?make ([a-z-]+)(?=`|$| +[#A-Z])", PAGES[page].read_text())
    assert set(named) <= set(re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text()))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.+)", FENCE.sub("", path.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", FENCE.sub("", PAGES[page].read_text())):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / (name or page)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    readme = PAGES["README.md"].read_text()
    assert [page for page in PAGES if page != "README.md" and f"](docs/{page})" not in readme] == []


def test_the_readme_has_the_tables_of_the_baseline():
    readme = PAGES["README.md"].read_text()
    assert "<!-- matrix -->" in readme
    assert runpy.run_path(str(ROOT / "scripts/readme_tables.py"))["rewritten"](readme) == readme, "run `make baseline`"
