import json

import pytest

from cly.ingest.activity import shell
from tests.ingest.activity.records import claude_call, codex_call, subagent_of
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

PATCH = "*** Begin Patch\n*** Update File: src/old.py\n*** Move to: src/pool.py\n*** End Patch"
SHA = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"


def listed(home, *options, **how):
    return {each["session_id"] for each in home.json("list", *options, **how)["sessions"]}


@pytest.mark.slow
def test_file_finds_edits_and_not_reads_or_refusals(home):
    def claude(name):
        return ClaudeTranscript(home, name).turn("Do it", "Yes")

    target = {"file_path": "/code/api/src/pool.py"}
    claude_call(claude("edit"), "Edit", target)
    claude_call(claude("read"), "Read", target)
    claude_call(claude("denied"), "Write", target, "The user refused.", failed=True)
    script = {"command": "cd src && cat > pool.py <<'EOF'\nx > y\nEOF\npytest"}
    claude_call(claude("script"), "Bash", script, "Exit code 1\n1 failed", failed=True)
    claude_call(claude("script-denied"), "Bash", script, "The user refused.", failed=True)
    claude_call(subagent_of(claude("parent")), "Write", target)
    codex_call(CodexTranscript(home, "patch").turn("a", "b"), "apply_patch", PATCH)
    older = {"command": ["apply_patch", PATCH], "workdir": "/code/api"}
    codex_call(CodexTranscript(home, "older", "/code").turn("a", "b"), "shell", older)
    failure = "apply_patch verification failed: no such lines"
    codex_call(CodexTranscript(home, "misfit").turn("a", "b"), "apply_patch", PATCH, failure)
    codex_call(CodexTranscript(home, "web", "/code/web").turn("a", "b"), "apply_patch", PATCH)
    editors = {"edit", "script", "parent", "patch", "older"}
    assert listed(home, "--file", "/code/api/src/../src/pool.py") == editors
    assert listed(home, "--file", "src/pool.py") == editors | {"web"}
    assert listed(home, "--file", "ool.py") == set()
    assert listed(home, "--file", "pool.py", "--agent", "codex") == {"patch", "older", "web"}


def test_file_in_a_repository_means_that_file_in_any_worktree(home):
    main, other = home / "api", home / "api-fix"
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    home.run("git", "init", main)
    home.run("git", *identity, "commit", "--allow-empty", "-m", "Start", cwd=main)
    home.run("git", "worktree", "add", other, cwd=main)
    for name, folder in (("here", main), ("worktree", other), ("elsewhere", home / "web")):
        chat = ClaudeTranscript(home, name, home.path).turn("a", "b")
        claude_call(chat, "Write", {"file_path": f"{folder}/gone.py"})
    assert listed(home, "--file", "gone.py", cwd=main) == {"here", "worktree"}


def test_file_is_found_from_a_machine_with_another_home(home, other_home):
    chat = ClaudeTranscript(home, "first", home / "api").turn("a", "b")
    claude_call(chat, "Write", {"file_path": str(home / "api/a.py")})
    home.cly("document")
    shared = {"CLY_LIBRARY_HOME": str(home.library)}
    assert listed(other_home, "--file", other_home / "api/a.py", env=shared) == {"first"}


@pytest.mark.slow
def test_commit_finds_who_made_it_and_not_who_looked_at_it(home):
    def run(name, command, output):
        chat = ClaudeTranscript(home, name).turn("a", "b")
        claude_call(chat, "Bash", {"command": command}, output)

    announced = f"[fix/x (root-commit) {SHA[:7]}] Fix it\n 1 file changed"
    run("made", "git -C api commit -m 'Fix it'", announced)
    run("quiet", "git commit -qm x && git log --oneline -2", f"{SHA[:9]} x\nfeed123 older")
    run("labelled", "git commit", f"Directory: (root)\nOutput: {announced}")
    run("looked", "git log --oneline", f"{SHA[:7]} Fix it")
    run("quoted", "cat notes.txt", announced)
    run("nothing", "git commit -m x; git log --oneline", f"nothing to commit\n{SHA[:7]} Fix it")
    wrapped = json.dumps({"output": announced, "metadata": {"exit_code": 0}})
    command = {"command": ["bash", "-lc", "git commit -am x"]}
    codex_call(CodexTranscript(home, "codex").turn("a", "b"), "shell", command, wrapped)
    makers = {"made", "labelled", "quiet", "codex"}
    assert listed(home, "--commit", SHA.upper()) == listed(home, "--commit", SHA[:5]) == makers
    assert listed(home, "--commit", "feed123") == set()
    for mistake in (["--commit", "main"], ["--commit", ""], ["--file", ""]):
        assert home.json("list", *mistake, status=2)["code"] == "usage"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("echo a > one.txt; echo b >>'two words.txt'", ["one.txt", "two words.txt"]),
        ("make 2>&1 >/dev/null | tee -a build.log", ["build.log"]),
        ("cd /srv && sed -i.bak -e 's/a/b/' x.py y.py", ["/srv/x.py", "/srv/y.py"]),
        ("sed -i '' 's/a > b/c/' mac.py", ["mac.py"]),
        ("sed -n 1,5p read.py", []),
        ("python -c 'print(1 > 0)' # > comment", []),
        ('echo "a\n> b" > $TARGET', []),
        ("python - <<EOF\nif a > b: pass\nEOF", []),
        ("sort < in.txt > out.txt", ["out.txt"]),
        ("sed -i 's/a/b/' \\\n  next.py", ["next.py"]),
        ("(cd sub && make > log); date > top", ["sub/log", "top"]),
        ("cd sub; cd -; date > unknown; cd; date > home", ["~/home"]),
        ("echo x | sudo tee /etc/a; LC_ALL=C sed -i s/a/b/ b", ["/etc/a", "b"]),
        ("if [[ a > b ]]; then sed -i s/a/b/ c; fi; (( n > 5 )) > d", ["c", "d"]),
    ],
)
def test_files_that_a_command_writes(command, files):
    assert list(shell.written_files(command)) == files
