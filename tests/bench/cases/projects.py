"""Blame and `list --commit` on 4,000 sessions, and what recording projects costs a capture."""

import random

from tests.bench import GB, MB, Command, Row
from tests.bench.peers import set_aside
from tests.ingest.activity.records import claude_call
from tests.rig.corpus import PROJECTS
from tests.rig.home import CLY
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript

FILE, LINES, COMMITS = "src/pool.py", 1000, 50
EDITS_PER_SESSION, FILES_PER_PROJECT = 5, 50


def run(bench):
    yield first_capture(bench)
    yield from attribution(bench)


def first_capture(bench):
    home, corpus = bench.corpus(300 * MB, code=bench.scratch / "code")
    tops = [Repository.create(bench.scratch / "code" / name).top for name in PROJECTS]

    def capture(git_folder, other):
        def prepare():
            set_aside(home / ".local")
            for top in tops:
                if (top / other).exists():
                    (top / other).rename(top / git_folder)

        return Command(home, CLY, "document", before=prepare)

    plain, ours = bench.compare(capture("hidden", ".git"), capture(".git", "hidden"))
    assert all(session["project"] for session in home.sessions())
    work = f"First capture of {corpus.bytes // MB} MB in {len(tops)} repositories"
    return Row(work, ours.seconds, "in plain folders", plain.seconds, 1.03)


def attribution(bench):
    code, rng = bench.scratch / "work", random.Random(1)
    home, corpus = bench.corpus(1 * GB, 4000, code=code)
    repository = {name: Repository.create(code / name) for name in PROJECTS}["api"]
    for session in (each for each in corpus.sessions if each.agent == "claude"):
        chat = ClaudeTranscript(home, session.id, session.cwd, session.branch)
        for _ in range(EDITS_PER_SESSION):
            number = rng.randrange(FILES_PER_PROJECT)
            add(chat, f"src/file{number}.py" if number else FILE, functions(rng, 20))
    text = ""
    for number in range(COMMITS):
        piece = functions(rng, LINES // COMMITS)
        if number % 4:  # The others are a person's, and cost more to rule out.
            chat = ClaudeTranscript(home, f"author{number}", repository.top).turn("Add", "Yes")
            add(chat, FILE, piece)
        repository.commit({FILE: (text := text + piece)})
    assert home.json("list", "--commit", "HEAD", cwd=repository.top)["total"] == 1
    here, label = {"cwd": repository.top}, f"{len(corpus.sessions):,} sessions"
    blame, peer, listing, typer = bench.compare(
        Command(home, CLY, "blame", FILE, **here),
        Command(home, "git", "blame", FILE, **here),
        Command(home, CLY, "list", "--commit", "HEAD", **here),
        bench.typer_import(home),
    )
    extra = blame.seconds - peer.seconds
    yield Row(f"blame of {LINES:,} lines beyond the time of git blame, {label}", extra, target=0.3)
    yield Row(f"list --commit, {label}", listing.seconds, "import typer", typer.seconds, 3)


def functions(rng, lines):
    def function():
        name, value = (f"{word}_{rng.randrange(10**6)}" for word in ("handle", "value"))
        return f"def {name}(request):\n    {value} = request.get()\n    log({value})\n    return\n"

    return "".join(function() for _ in range(lines // 4))


def add(chat, name, text):
    arguments = {"old_string": "# end\n", "new_string": f"{text}# end\n"}
    claude_call(chat, "Edit", {"file_path": f"{chat.directory}/{name}", **arguments})
