import random

import pytest

from tests.ingest.activity.records import claude_call, codex_call, subagent_of
from tests.rig.fuzz import rounds
from tests.rig.repositories import Repository
from tests.rig.transcripts import CodexTranscript

OPEN = "func openPool() error {\n\tpool.connect(timeout)\n\treturn nil\n}\n"
CLOSE = "func closePool() error {\n\tpool.drain(deadline)\n\treturn nil\n}\n"
BY_HAND = "func byHand() error {\n\treturn nil\n}\n"


def test_lines_go_to_the_prompt_that_led_to_them(shop, home):
    chat = shop.session("a")
    shop.write(chat, "pool.go", OPEN)
    sha = shop.repository.commit({"pool.go": OPEN + BY_HAND})
    shop.edit(chat.turn("Close it too", "Yes"), "pool.go", BY_HAND, BY_HAND + CLOSE)
    shop.repository.write({"pool.go": OPEN + BY_HAND + CLOSE})
    lines = shop.do("blame", "pool.go")["lines"]
    found = [(one["commit"], [each["position"] for each in one["sessions"]]) for one in lines]
    assert found == [(sha, [0])] * 4 + [(sha, [])] * 3 + [(None, [2])] * 4
    assert [line["line"] for line in shop.do("blame", "pool.go:4-5")["lines"]] == [4, 5]
    text = home.cly("blame", "pool.go:8", cwd=shop.repository.top).out
    assert "cly show a --from 2\n> Close it too\n  8  func closePool" in text


def test_what_was_refused_read_too_late_or_elsewhere_is_no_evidence(shop, home):
    shop.write(shop.session("refused"), "pool.go", OPEN, failed=True)
    claude_call(shop.session("reader"), "Read", {"file_path": "pool.go"}, OPEN)
    shop.write(shop.session("late", "2026-03-09"), "pool.go", OPEN)
    shop.write(shop.session("web", directory=Repository.create(home / "web").top), "pool.go", OPEN)
    shop.repository.commit({"pool.go": OPEN}, time="2026-03-05T00:00:00Z")
    assert shop.authors("pool.go") == ["-"] * 4
    assert shop.listed("--commit", "HEAD") == []


def test_a_later_session_gets_only_the_lines_that_it_changed(shop):
    shop.write(shop.session("a"), "pool.go", OPEN + CLOSE)
    shop.edit(shop.session("b", "2026-03-02"), "pool.go", "(timeout)", "(timeout * 2)")
    text = OPEN.replace("timeout", "timeout * 2") + CLOSE.replace(
        "\tret", "\tlog(x)\n\tflush(y)\n\tret"
    )
    shop.write(shop.session("c", "2026-03-03"), "pool.go", text)
    shop.repository.commit({"pool.go": text})
    assert "".join(shop.authors("pool.go")) == "abaaaaccaa"


def test_the_diff_that_an_agent_reports_outweighs_its_arguments(shop):
    patch = [{"lines": [" }", *(f"+{line}" for line in CLOSE.splitlines())]}]
    shop.write(shop.session("a"), "p.go", OPEN + CLOSE, toolUseResult={"structuredPatch": patch})
    shop.repository.commit({"p.go": OPEN + CLOSE})
    assert "".join(shop.authors("p.go")) == "----aaaa"


@pytest.mark.parametrize("is_split", [True, False])
def test_a_formatter_takes_nothing_away(shop, is_split):
    joined = "result = connect(host, 'main', retries=3)\nprint(result)\n"
    split = 'result = connect(\n    host,\n    "main",\n    retries = 3,\n)\nprint( result )\n'
    written, formatted = (joined, split) if is_split else (split, joined)
    shop.write(shop.session("a"), "pool.py", written)
    shop.repository.commit({"pool.py": formatted + "mine = True\n"})
    assert shop.authors("pool.py") == ["a"] * formatted.count("\n") + ["-"]
    assert shop.listed("--commit", "HEAD") == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(shop, encoding):
    text = OPEN.replace("timeout", "durée")
    shop.write(shop.session("a"), 'ü "x".go', text)
    sha = shop.repository.commit({'ü "x".go': text.replace("\n", "\r\n").encode(encoding)})
    assert shop.authors('ü "x".go') == ["a"] * 4
    assert {line["commit"] for line in shop.do("blame", 'ü "x".go')["lines"]} == {sha}


@pytest.mark.parametrize(
    "command",
    [
        f"cd src && cat > pool.go <<'EOF'\n{OPEN}EOF",
        f"cat <<-END | tee src/pool.go\n{OPEN}END",
        f"printf '{OPEN.encode('unicode_escape').decode()}' >> src/pool.go",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: src/pool.go\n"
        + "".join(f"+{line}\n" for line in OPEN.splitlines())
        + "*** End Patch\nEOF",
    ],
)
def test_text_that_a_command_writes(shop, home, command):
    chat = CodexTranscript(home, "c", shop.repository.top).turn("Go", "Yes")
    codex_call(chat, "exec_command", {"cmd": command})
    shop.repository.write({"src/pool.go": OPEN})
    assert shop.authors("src/pool.go") == ["c"] * 4


def test_a_subagents_lines_are_its_parents(shop):
    parent, relay = shop.session("a"), shop.session("b")
    shop.write(subagent_of(parent), "pool.go", OPEN)
    call = {
        "type": "tool_use",
        "name": "Write",
        "input": {"file_path": "pool.go", "content": CLOSE},
    }
    relay.record("progress", data={"message": {"message": {"content": [call]}}})
    shop.repository.write({"pool.go": OPEN + CLOSE})
    assert "".join(shop.authors("pool.go")) == "aaaabbbb"


def test_a_file_that_moved_keeps_its_authors(shop):
    shop.write(shop.session("a"), "draft.go", OPEN + CLOSE)
    sha = shop.repository.commit({"pool.go": OPEN + CLOSE})
    shop.repository.git("mv", "pool.go", "final.go")
    assert shop.authors("final.go") == ["a"] * 8
    assert shop.do("blame", "final.go:1")["lines"][0]["commit"] == sha


def test_outside_a_repository_in_a_shallow_clone_and_in_a_submodule(shop, home):
    shop.write(shop.session("loose", directory=home / "notes"), "pool.go", CLOSE)
    assert shop.authors(home.write("notes/pool.go", CLOSE), cwd=home.path) == ["loose"] * 4
    shop.write(shop.session("a"), "pool.go", OPEN)
    shop.repository.commit({"pool.go": OPEN})
    shallow = shop.repository.clone(home / "shallow", "--depth=1")
    assert shop.authors("pool.go", cwd=shallow.top) == ["a"] * 4
    shop.repository.commit({"notes.txt": "By hand\n"})
    shallow = shop.repository.clone(home / "later", "--depth=1")
    assert "shallow" in shop.do("list", "--commit", "HEAD", cwd=shallow.top, ok=False)["error"]
    shallow.git("fetch", "-q", "--deepen=1")
    assert shop.listed("--commit", "HEAD", cwd=shallow.top) == []
    outer = Repository.create(home / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", shop.repository.top)
    outer.commit()
    assert shop.authors("api/pool.go", cwd=outer.top) == ["a"] * 4
    assert shop.listed("--commit", "HEAD", cwd=outer.top) == []
    outer.git("init", "-q", home / "notes")
    assert shop.authors("pool.go", cwd=home / "notes") == ["loose"] * 4


def test_bad_input_is_explained(shop):
    shop.repository.commit({"logo.png": b"\x89PNG\r\n\0\0\xff", "empty": "", "odd:7": "x\n"})
    assert shop.authors("empty") == [] and shop.authors("odd:7") == ["-"]
    assert shop.authors("README:1-99") == ["-"]
    codes = {"logo.png": "not-text", "gone:1": "file-not-found", ".": "file-not-found"}
    codes |= dict.fromkeys(["README:2", "README:0", "README:2-1", ""], "usage")
    assert {name: shop.do("blame", name, ok=False)["code"] for name in codes} == codes


def test_nothing_in_the_repositorys_config_runs_and_nothing_is_written(shop, home):
    repository, program = shop.repository, home.write("trap", f"#!/bin/sh\ntouch {home.path}/ran\n")
    program.chmod(0o755)
    shop.write(shop.session("a"), "pool.go", OPEN + CLOSE)
    repository.commit({"pool.go": OPEN, ".gitattributes": "* diff=trap filter=trap\n"})
    repository.git("mv", "README", "README.md")
    repository.write({"pool.go": OPEN + CLOSE})
    keys = "core.fsmonitor core.pager diff.external diff.trap.textconv diff.trap.command"
    for key in f"{keys} filter.trap.clean filter.trap.smudge gpg.program".split():
        repository.git("config", key, program)
    for key, value in {"color.ui": "always", "blame.ignoreRevsFile": "gone"}.items():
        repository.git("config", key, value)

    def files():
        return {path: path.stat().st_mtime_ns for path in repository.top.rglob("*")}

    before = files()
    assert shop.authors("pool.go") == ["a"] * 8 and shop.authors("README.md") == ["-"]
    assert shop.listed("--commit", "HEAD") == shop.listed("--file", "pool.go") == ["a"]
    assert not (home / "ran").exists() and files() == before


def test_any_series_of_insertions_is_traced(shop):
    generator, lines, expected = random.Random(3), ["# top of the file"], ["-"]
    for number in range(rounds(25)):
        name = generator.choice(["-", f"s{number}"])
        at = generator.randint(1, len(lines))
        new = [f"value_{number}_{n} = load({n})" for n in range(generator.randint(1, 4))]
        if name != "-":
            chat = shop.session(name, f"{2000 + number}-01-01")
            shop.edit(chat, "a.py", lines[at - 1], "\n".join([lines[at - 1], *new]))
        lines[at:at], expected[at:at] = new, [name] * len(new)
    shop.repository.write({"a.py": "\n".join(lines)})
    assert shop.authors("a.py") == expected
