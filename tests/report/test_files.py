import json
from xml.etree import ElementTree

import jsonschema
import pytest

from indoubt import bundled
from indoubt.errors import BadInput
from indoubt.recording import Change, Expected
from indoubt.report.grids import caller_grid, config_grid
from indoubt.report.saved import read_results, results_json, results_schema
from indoubt.report.table import as_markdown
from indoubt.report.tables import fault_grid, open_windows
from indoubt.text import markdown, plain, plain_sql
from support.histories import Credit, decoy, doubled, history, honest, unplayed
from support.scoring import RESENT, save, scored, write_checker

HOSTILE = "<b>|[red]`x`\x1b[2J\x00\n# no"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    recordings = [
        honest(),
        doubled(expected=Expected(outcomes={"pay": "once"})),
        unplayed("skipped", id="far/retry/default"),
        unplayed("broken", reason=HOSTILE),
    ]
    return save(tmp_path_factory.mktemp("results"), recordings, RESENT)


def test_results_are_sorted_and_fit_the_published_schema(folder):
    text = (folder / "results.json").read_text()
    results = json.loads(text)
    assert json.dumps(results) == json.dumps(results, sort_keys=True)
    assert [case["id"].split("/")[0] for case in results["cases"]] == ["doubled", "far", "honest", "odd"]
    published = json.loads((bundled.ROOT / "docs/schemas/results.schema.json").read_text())
    assert published == results_schema()
    jsonschema.validate(results, published)
    assert b"".join(results_json(read_results(folder))).decode() == text


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"id": "honest', b'"id" "honest', "malformed"),
        (b'"id": "honest', b'"id": "h\xf6nest', "(?i:utf-8)"),
        (b'"id": "honest', b'"name": "honest', "missing required field `id`"),
        (b'"status": "skipped"', b'"status": 3', "Expected `str`, got `int`"),
        (b'"sees": [', b'"sees": [3, ', "Expected `str`, got `int`"),
        (b'"format": 1', b'"format": "1"', "Expected `int`, got `str`"),
        (b' "checkers"', b'<<<<<<< HEAD\n=======\n>>>>>>> theirs\n "checkers"', "merge conflict"),
    ],
)
def test_damage_is_named_with_its_line(folder, tmp_path, old, new, cause, ending):
    before, found, after = (folder / "results.json").read_bytes().partition(old)
    assert found
    (tmp_path / "results.json").write_bytes((before + new + after).replace(b"\n", ending))
    line = before.count(b"\n") + 1
    with pytest.raises(BadInput, match=f"results.json:{line}: damaged: .*{cause}"):
        read_results(tmp_path)


def test_a_file_that_is_cut_off_anywhere_is_named_with_its_last_line(folder, tmp_path):
    whole = (folder / "results.json").read_bytes().rstrip()
    for length in range(len(whole)):
        (tmp_path / "results.json").write_bytes(whole[:length])
        line = len(whole[:length].splitlines()) or 1
        with pytest.raises(BadInput, match=f"results.json:{line}: damaged"):
            read_results(tmp_path)


def test_results_do_not_depend_on_times_logs_or_order():
    later = doubled()
    later.started += 1000
    later.intents[0].attempts[0].log = ["connection to client lost"]
    one, other = (scored(recordings, RESENT)[0] for recordings in ([doubled(), decoy()], [decoy(), later]))
    assert list(results_json(one)) == list(results_json(other))


def test_junit_has_one_test_for_each_case(folder):
    [suite] = ElementTree.parse(folder / "junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert [case[0].tag for case in suite] == ["failure", "skipped", "system-out", "error"]
    assert suite[3][0].get("message") == r"<b>|[red]`x`\x1b[2J\x00 # no"


def test_junit_fails_for_a_checker_that_errs(tmp_path):
    erring = write_checker(tmp_path, "if len(evidence.wire) > 1: raise KeyError('amount')")
    [suite] = ElementTree.parse(save(tmp_path, [doubled(), decoy(), honest()], erring, RESENT) / "junit.xml").getroot()
    [failed] = suite.findall("testcase[failure]")
    assert (suite.get("tests"), suite.get("failures"), failed.get("name")) == ("4", "1", "mine")
    assert failed[0].get("message") == "it failed on 2 cases: KeyError: 'amount' (mine.py:6)"
    assert "mine failed with an error on 2 cases." in (tmp_path / "results.md").read_text()


@pytest.mark.parametrize(("endings", "outcome"), [(["ok"], "misreported"), (["lost reply", "ok"], "duplicate")])
def test_rows_are_not_shown_as_commits(tmp_path, endings, outcome):
    story = history(Credit("pay", *endings))
    story.transactions[-1].changes += [
        Change(table="accounts", op="update", old={"id": str(n), "balance": "0"}, new={"id": str(n), "balance": "100"})
        for n in range(2, 302)
    ]
    folder = save(tmp_path, [story])
    assert read_results(folder).cases[0].intents["pay"].applied == 300 + len(endings)
    assert f"| {outcome}<br>" in (folder / "results.md").read_text()
    assert " times." not in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("UPDATE t\n  SET a = 1\n", "UPDATE t SET a = 1"),
        (
            "-- pay\r\nUPDATE t -- all\n\n  SET a = 1\n  WHERE b -- last",
            "-- pay\nUPDATE t -- all\nSET a = 1 WHERE b -- last",
        ),
        ("DO $$ -- \x1b\rBEGIN END $$", "DO $$ -- \\x1b\nBEGIN END $$"),
    ],
)
def test_sql_keeps_the_line_breaks_that_end_comments(sql, shown):
    assert plain_sql(sql) == shown


def test_markdown_has_every_case_and_no_markup_from_users(folder):
    text = (folder / "results.md").read_text()
    assert "| doubled/retry/default | 1: connection lost<br>2: UPDATE 1 | duplicate ×2<br>balance 700 |" in text
    assert r"| odd/retry/default | \<b\>\|\[red\]\`x\`\\x1b\[2J\\x00 \# no | broken |" in text


def test_escapes_leave_ordinary_names_alone():
    assert markdown("per_statement, crédit/no-retry") == "per_statement, crédit/no-retry"
    assert markdown("_a_ **b**") == r"\_a\_ \*\*b\*\*"
    assert plain("a\u202eb\x9b\udce9") == r"a\u202eb\x9b\udce9"


def test_grids_compare_like_with_like():
    recordings = [
        doubled(id="both/retry/default"),
        history(Credit("pay", "lost reply", reported="unknown"), id="both/retry/keepalive"),
        history(Credit("pay", "lost reply", reported="failed"), id="one/no-retry/default"),
        history(Credit("pay", "lost request", "lost reply", "ok"), id="two/retry/default"),
        honest(),
        unplayed("skipped"),
    ]
    cases = scored(recordings)[0].cases
    assert {pair: str(cell) for pair, cell in config_grid(cases).cells.items()} == {
        ("default", "drop-reply"): "dup 1/1",
        ("keepalive", "drop-reply"): "doubt 1/1",
    }
    assert {pair: str(cell) for pair, cell in caller_grid(cases).cells.items()} == {
        ("retry", "drop-reply"): "dup 1/1",
        ("no-retry", "drop-reply"): "unreported 1/1",
        ("retry", "several"): "dup 1/1",
        ("retry", "no fault"): "ok",
    }


def test_a_cell_names_each_outcome_and_a_duplicate_hides_no_doubt():
    both = history(Credit("a", "lost reply", "ok"), Credit("b", "lost reply", reported="unknown"), id="a/retry/default")
    grid = caller_grid(scored([both, doubled(), decoy()])[0].cases)
    assert "| retry | dup 2/2<br>doubt 1/2 | ok | 1/3 |" in as_markdown(fault_grid(grid))
    assert open_windows(grid).rows == [["retry", "3", "2", "2", "1", "drop-reply"]]
