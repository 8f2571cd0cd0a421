import psutil
import pytest

from indoubt import bundled
from indoubt.errors import BadInput
from indoubt.scoring.checker import HANGS_BEFORE_GIVING_UP
from indoubt.scoring.pool import open_pool
from indoubt.scoring.results import Mark, Run
from indoubt.scoring.score import score
from indoubt.scoring.specs import parse, with_built_in
from support.histories import decoy, doubled, honest
from support.scoring import RESENT, scored, write_checker

FAILURES = {
    "1 / 0": "ZeroDivisionError",
    "sys.exit(0)": "SystemExit",
    "os._exit(7)": "status 7",
    "os.kill(os.getpid(), 11)": "Segmentation fault",
    "while True: print('busy')": "no answer within 2 s",
    "input()": "EOFError",
    "evidence.wal": 'Add "wal" to its SEES',
    "yield 'duplicate'": "not a Finding",
    "yield Finding('double')": "unknown kind 'double'",
    "yield Finding('any')": "unknown kind 'any'",
    "yield Finding('duplicate', cites='q1')": "list of ids",
    "yield Finding('duplicate', cites=[evidence.wire[0]])": "list of ids",
    "yield Finding('duplicate', cites=['t1'])": "not an id in its views",
    "while True: yield Finding('unsure')": "more than 10000 findings",
}


@pytest.mark.parametrize(("line", "message"), FAILURES.items())
def test_a_failure_costs_one_checker_one_case(tmp_path, line, message):
    body = f"yield Finding('duplicate')\nif evidence.wire[0].sql == 'poison':\n    {line}"
    poisoned = doubled(id="poisoned/retry/default")
    for request in poisoned.requests:
        request.sql = "poison"
    results, findings = scored([poisoned, doubled()], write_checker(tmp_path, body), RESENT, seconds=2)
    assert results.checkers["mine"].cases == {
        poisoned.id: Mark(missed=["pay"], error=True),
        "doubled/retry/default": Mark(caught=["pay"]),
    }
    assert message in findings.cases[poisoned.id].answers["mine"].error
    assert results.checkers["resent"].duplicates.caught == 2


def test_a_checker_that_always_hangs_is_given_up_on(tmp_path):
    cases = [honest(id=f"case{number:02}/retry/default") for number in range(HANGS_BEFORE_GIVING_UP + 2)]
    results, findings = scored(cases, write_checker(tmp_path, "while True: pass"), seconds=0.05)
    assert results.checkers["mine"].errors == len(cases)
    assert "not asked" in findings.cases[cases[-1].id].answers["mine"].error


def test_prints_are_kept_and_disturb_nothing(tmp_path, capfd):
    body = "print('looking'); os.write(1, b'raw\\n'); os.write(2, b'raw\\n'); return [Finding('duplicate')]"
    results, findings = scored([doubled()], write_checker(tmp_path, body, top="print('loading')"))
    assert results.checkers["mine"].duplicates.caught == 1
    assert findings.cases["doubled/retry/default"].answers["mine"].printed == "loading\nlooking\n"
    assert capfd.readouterr() == ("", "")


def test_a_long_print_is_cut_and_says_so(tmp_path):
    _, findings = scored([doubled()], write_checker(tmp_path, "print('x' * 10_499)"))
    assert findings.cases["doubled/retry/default"].answers["mine"].printed == "x" * 10_000 + "\n[500 more bytes cut]"


def test_changing_the_evidence_reaches_no_other_checker(tmp_path):
    results, _ = scored([doubled()], write_checker(tmp_path, "evidence.wire.clear()"), RESENT)
    assert results.checkers["mine"].errors == 0
    assert results.checkers["resent"].duplicates.caught == 1


def test_a_view_outside_sees_is_not_in_the_process(tmp_path):
    body = """
        import gc, indoubt
        print(vars(evidence)["_wal"], [each for each in gc.get_objects() if isinstance(each, indoubt.Transaction)])
    """
    _, findings = scored([doubled()], write_checker(tmp_path, body))
    assert findings.cases["doubled/retry/default"].answers["mine"].printed == "None []\n"


def test_globals_do_not_carry_over_between_cases(tmp_path):
    checker = write_checker(tmp_path, "seen.append(1)\nif len(seen) > 1: yield Finding('lost')", top="seen = []")
    results, _ = scored([honest(), decoy()], checker)
    assert results.checkers["mine"].cases == {}


def test_a_checkers_children_end_with_it(tmp_path):
    body = "import subprocess; print(subprocess.Popen(['sleep', '600']).pid)"
    with open_pool([parse(str(write_checker(tmp_path, body)))], 30) as pool:
        score([honest()], pool, Run())
        child = psutil.Process(int(pool.findings.cases["honest/retry/default"].answers["mine"].printed))
    _, alive = psutil.wait_procs([child], timeout=5)
    assert not alive or child.status() == psutil.STATUS_ZOMBIE


def test_a_module_and_a_file_may_import_their_neighbours(tmp_path, monkeypatch):
    package = tmp_path / "gate way é" / "gateway"
    package.mkdir(parents=True)
    (package / "kinds.py").write_text("KIND = 'duplicate'")
    write_checker(package, "yield Finding(KIND)", name="rules", top="from .kinds import KIND")
    file = write_checker(package, "yield Finding(KIND)", top="from kinds import KIND")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.chdir(package.parent)
    results, _ = scored([doubled()], "gateway.rules", file)
    assert {name: each.caught for name, each in results.checkers.items()} == {"gateway.rules": 1, "mine": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def check(", "SyntaxError"),
        ("\nimport no_such_library", r"no_such_library.*line 2"),
        ("def check(evidence): pass", "needs a set of views"),
        ("SEES = 'wire'", "needs a set of views"),
        ("SEES = {'wires'}", "unknown view 'wires'"),
        ("SEES = {'wire'}", "needs a function check"),
        ("import os; os._exit(4)", "status 4"),
    ],
)
def test_a_checker_that_does_not_load_is_bad_input(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=f"mine.py: .*{message}"):
        scored([], tmp_path / "mine.py")


def test_a_name_cannot_be_taken_twice(tmp_path):
    with pytest.raises(BadInput, match="taken by a built-in"):
        with_built_in([str(write_checker(tmp_path, "pass", name="silent"))])
    names = [spec.name for spec in with_built_in([str(bundled.CHECKERS / "silent.py"), str(RESENT), str(RESENT)])]
    assert names.count("silent") == names.count("resent") == 1


def test_a_built_in_answer_stands_only_while_code_and_evidence_are_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(bundled, "CHECKERS", tmp_path)
    runs = tmp_path / "runs"

    def again(recording, *earlier):
        with open_pool(with_built_in([]), 30, earlier) as pool:
            return score([recording], pool, Run()).checkers["mine"], pool.findings

    count = f"with open({str(runs)!r}, 'a') as file: file.write('x')\n"
    write_checker(tmp_path, count + "yield Finding('duplicate')")
    first, findings = again(doubled())
    assert again(doubled(), findings)[0] == first
    assert runs.read_text() == "x"
    again(honest(id="doubled/retry/default"), findings)
    assert runs.read_text() == "xx"
    write_checker(tmp_path, "pass")
    assert (first.caught, again(doubled(), findings)[0].caught) == (1, 0)
