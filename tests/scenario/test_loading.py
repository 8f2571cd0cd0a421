"""Files as people save them load as clean ones do, and mistakes name their place."""

import json
import subprocess

import jsonschema
import pytest
import yaml

from indoubt import bundled, inputs
from indoubt.bench import cases
from indoubt.bench.cases import load_cases
from indoubt.bench.loader import json_schema
from indoubt.errors import BadInput
from support import live
from support.playing import outcomes, play

CLEAN = """\
title: A slow credit
setup: schema.sql
configs: {mine: {jit: "off"}}
intents:
  credit:
    sql: |
      UPDATE accounts
      SET balance = 1
    timeout: 500ms
    faults: [kill]
"""
SCHEMA = "CREATE TABLE accounts (\n  balance int\n);\n"


def load(folder, text=CLEAN, name="credit.yaml", encode=str.encode, **options):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(encode(text))
    (folder / "schema.sql").write_bytes(encode(SCHEMA))
    return load_cases([folder], **options)


def played_form(loaded):
    [case] = loaded
    return case.id, case.file.scenario, case.settings, case.file.setup.identity


@pytest.mark.parametrize(
    "saved",
    [
        {"encode": lambda text: text.encode("utf-8-sig")},
        {"encode": lambda text: text.replace("\n", "\r\n").encode()},
        {"name": "credit.yml"},
        {"name": "credit.YAML"},
        {"text": f"---\n{CLEAN}...\n"},
        {"text": CLEAN.rstrip() + "\nprobes:\n"},
        {"text": CLEAN.replace("500ms", "0.5s")},
        {"text": CLEAN.replace("500ms", "500 ms")},
        {"text": CLEAN.replace('"off"', "off")},
        {"text": CLEAN.replace("[kill]", "kill")},
        {"text": CLEAN.replace("[kill]", "[{kind: kill}]")},
        {"text": CLEAN.replace("    timeout: 500ms", "    <<: {timeout: 500ms}")},
    ],
)
def test_saved_forms(tmp_path, saved):
    assert played_form(load(tmp_path / "Zoë's cases", **saved)) == played_form(load(tmp_path / "clean"))


def test_scalars_stay_as_typed(tmp_path):
    [case] = load(tmp_path, CLEAN.replace('{jit: "off"}', "{jit: no, a.b: 010, a.c: 1e3}"))
    assert case.settings == {"jit": "no", "a.b": "010", "a.c": "1e3"}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("[kill]", "[drop-replay]", ':10: unknown fault "drop-replay". Did you mean "drop-reply"?'),
        ("timeout:", "timout:", ':9: unknown key "timout". Did you mean "timeout"?'),
        ("    faults:", "    timeout: 1s\n    faults:", ':10: "timeout" is given twice. The first is on line 9'),
        ("500ms", "500", ':9: the duration "500" has no unit'),
        ("500ms", "0,5s", ':9: "0,5s" is not a duration'),
        ("schema.sql", "absent.sql", ':2: there is no "absent.sql" beside the scenario'),
        ("title: A slow credit\n", "", ':1: "title" is missing'),
        ("A slow credit", "", ':1: "title" is empty'),
        ("A slow credit", "Slow: a credit", ":1: this is not valid YAML"),
        ("    timeout", "\ttimeout", ":9: this is not valid YAML"),
        ("[kill]", "[{kind: kill, at: 2}]", ':10: "at" counts from 1 to 1, not 2'),
        ("[kill]", "[{kind: kill, when: after}]", ':10: "when" is for terminate'),
        ('{mine: {jit: "off"}}', "[keep-alive]", ':3: unknown config "keep-alive". Did you mean "keepalive"?'),
        ("{mine:", "{../mine:", ':3: "../mine" cannot name a config'),
        ("intents:", "callers: [retyr]\nintents:", ':4: unknown caller "retyr". Did you mean "retry"?'),
        ("intents:", "gates: {g: debit blocked}\nintents:", ':4: unknown intent "debit"'),
        ("intents:", "expect: {all: twice}\nintents:", ':4: unknown outcome "twice"'),
        ("intents:", "expect: {default: once}\nintents:", ':4: unknown caller or config "default"'),
        ("intents:", "client: mysql\nintents:", ":4: \"client\" should be 'psycopg' or 'psql'"),
        ("[kill]\n", "[kill]\n---\ntitle: more\n", ":12: a second YAML document"),
        ("[kill]\n", "[kill]\n    claims: {accounts: {updates: 1}}\n", ':11: unknown operation "updates"'),
        ("intents:\n", "client: psql\nintents:\n  a: {sql: '\\! ls'}\n", ":6: this is a psql command, not SQL"),
        ("intents:\n", "intents:\n  a: {sql: COPY t FROM STDIN}\n", ":5: COPY FROM STDIN needs its rows"),
        (CLEAN, "", ":1: a scenario is a mapping"),
    ],
)
def test_a_mistake_names_its_line_and_cause(tmp_path, before, after, message):
    with pytest.raises(BadInput) as refused:
        load(tmp_path, CLEAN.replace(before, after))
    assert str(refused.value).startswith(f"{tmp_path / 'credit.yaml'}{message}")
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    text = CLEAN.replace("slow", "slów") if encoding == "cp1252" else CLEAN
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        load(tmp_path, text, encode=lambda text: text.encode(encoding))


def test_paths_and_filters_that_give_nothing(tmp_path):
    with pytest.raises(BadInput, match="no such file or folder"):
        load_cases([tmp_path / "absent"])
    with pytest.raises(BadInput, match=r"holds no \.yaml"):
        load_cases([tmp_path])
    with pytest.raises(BadInput, match='no case matches "debit"'):
        load(tmp_path, keyword="debit")
    with pytest.raises(BadInput, match='a second scenario named "credit"'):
        load(tmp_path, name="credit.yml")


def test_limits(tmp_path, monkeypatch):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    with pytest.raises(BadInput, match="with its aliases expanded"):
        load(tmp_path, bomb)
    with pytest.raises(BadInput, match="nested deeper"):
        load(tmp_path, "[" * 200)
    with pytest.raises(BadInput, match="larger than the limit"):
        load(tmp_path, "#" * (inputs.MOST_BYTES + 1))
    monkeypatch.setattr(cases, "MOST_CASES", 1)
    with pytest.raises(BadInput, match="more cases than the limit"):
        load(tmp_path, CLEAN + "callers: [retry, key]\n")


def test_own_configs_join_the_four(tmp_path):
    (tmp_path / "configs.yaml").write_text("strict: {lock_timeout: 1s}\n")
    loaded = load(
        tmp_path / "s", CLEAN.replace('configs: {mine: {jit: "off"}}\n', ""), configs=tmp_path / "configs.yaml"
    )
    assert [case.config for case in loaded] == [
        "connection-check",
        "default",
        "keepalive",
        "statement-timeout",
        "strict",
    ]


def test_shards_cover_every_case_once():
    sharded = [case.id for number in (1, 2, 3) for case in load_cases(shard=(number, 3))]
    assert sorted(sharded) == [case.id for case in load_cases()]


def test_the_published_schema_is_current_and_takes_every_bundled_scenario():
    schema = json.loads((bundled.ROOT / "docs/schemas/scenario.schema.json").read_text())
    assert schema == json_schema()
    validator = jsonschema.Draft202012Validator(schema)
    for path in bundled.SCENARIOS.rglob("*.yaml"):
        as_json = json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str))  # JSON has no dates
        assert [error.message for error in validator.iter_errors(as_json)] == [], path
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("kill", "kil")))


def test_a_schema_straight_from_pg_dump(tmp_path):
    with live.server() as (server, connection):
        connection.execute(
            'CREATE ROLE "App"; CREATE ROLE reader; CREATE TABLE ledger (id serial PRIMARY KEY);'
            'ALTER TABLE ledger OWNER TO "App"; GRANT SELECT ON ledger TO reader'
        )
        dump = [server.psql.with_name("pg_dump"), "--schema-only", "-f", tmp_path / "dump.sql", connection.info.dsn]
        subprocess.run(dump, check=True, env={"PGPASSWORD": server.password})
    assert "\\restrict" in (tmp_path / "dump.sql").read_text()
    scenario = """
        title: t
        setup: dump.sql
        configs: [default]
        intents:
          it: {sql: INSERT INTO ledger DEFAULT VALUES, faults: [drop-reply]}
    """
    played = play(tmp_path, shared=scenario, own=scenario.replace("drop-reply", "crash"))
    assert [outcomes(recording) for recording in played.values()] == [{"it": "duplicate"}] * 2
