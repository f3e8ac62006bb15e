"""Every reader beside Claude Code's on the same conversations, and SQLite stores that change."""

import random
import uuid
from contextlib import closing
from itertools import count

from tests.bench import MB, Command, Row
from tests.bench.peers import clear, set_aside
from tests.ingest.agents import databases
from tests.ingest.agents.databases import ADD
from tests.ingest.agents.formats import FORMATS, Turn
from tests.rig.home import CLY

TURNS_PER_SESSION = 60
SESSION_BYTES = TURNS_PER_SESSION * 12_500


def run(bench):
    yield from throughput(bench)
    for name in ADD:
        yield from changing_database(bench, name)


def conversation(seed):
    """About one twentieth is prose, as in the corpus; the rest is tool output."""
    rng = random.Random(seed)
    words = [f"{a}{b}{c}" for a in "bdfklmprst" for b in ("a", "ee", "in", "or") for c in "dlnrst"]
    lines = [" ".join(rng.choices(words, k=13)) for _ in range(3000)]

    def text(length):
        return "\n".join(rng.choices(lines, k=length))

    return [Turn(number, text(2), text(8), text(200)) for number in range(TURNS_PER_SESSION)]


def first_capture(bench, form, all_prose=False):
    """Seconds for 100 MB of store."""
    home, sessions = bench.home(), max(1, bench.scaled(100 * MB) // SESSION_BYTES)
    for seed in range(sessions):
        turns = conversation(seed)
        if all_prose:
            turns = [Turn(turn.number, turn.prompt, turn.output) for turn in turns]
        form.write(home, str(uuid.UUID(bytes=random.Random(seed).randbytes(16))), turns)
    size = sum(path.stat().st_size for path in home.path.rglob("*") if path.is_file())
    timing = bench.time(Command(home, CLY, "document", before=lambda: set_aside(home.library)))
    assert len(home.sessions()) == sessions
    clear(home.path)
    return timing.seconds * 100 * MB / size


def throughput(bench):
    peer = first_capture(bench, FORMATS["claude"])
    for name, form in FORMATS.items():
        if name not in ("claude", "markdown"):
            yield Row(f"Capture of 100 MB: {name}", first_capture(bench, form), "claude", peer, 2.0)
    # A diary is nothing but prose, which is also rendered and indexed.
    diaries, talk = (first_capture(bench, FORMATS[name], True) for name in ("markdown", "claude"))
    yield Row("Capture of 100 MB: markdown", diaries, "claude", peer, 2.0)
    yield Row("Capture of 100 MB: markdown", diaries, "claude, all prose", talk, 2.0)


def changing_database(bench, name):
    sessions, numbers = bench.scaled(2000), count(5)
    turns = [Turn(n, t.prompt, t.reply, t.output[:2000]) for n, t in enumerate(conversation(0)[:5])]
    home, alone = bench.home(), bench.home()
    paths = {each.path: FORMATS[name].write(each, "session-0", turns) for each in (home, alone)}
    with closing(databases.connect(paths[home.path])) as database, database:
        for number in range(1, sessions):
            ADD[name](database, f"session-{number}", turns)
    for each in (home, alone):
        each.cly("document")
    work = f"{name}, {sessions} sessions"
    idle, idle_alone = bench.compare(*(Command(each, CLY, "document") for each in (home, alone)))
    yield Row(f"Nothing new: {work}", idle.seconds, "one session", idle_alone.seconds)

    def add_message():
        turns.append(Turn(next(numbers), "One more.", "Yes."))
        FORMATS[name].write(home, "session-0", turns)

    grown = bench.time(Command(home, CLY, "document", before=add_message))
    yield Row(f"One new turn: {work}", grown.seconds, "nothing new", idle.seconds)
    add_message()
    read = sessions - home.json("document")["unchanged"]
    yield Row(f"Sessions read for one new turn: {work}", read, target=1, unit="")
