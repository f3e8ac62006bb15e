"""A share of 50 members and 20,000 sessions, as one more member fetches and searches it."""

import os

from tests.bench import MB, Command, Row
from tests.rig.corpus import Corpus
from tests.rig.devices import Requests
from tests.rig.home import CLY
from tests.rig.stores import Place
from tests.rig.teams import Team

SESSIONS_OF_A_MEMBER, SESSION_BYTES = 400, 15_000


def run(bench):
    team = Team(bench.scratch, Place(str(bench.scratch / "share"), bench.scratch / "share"))
    members = [team.member(f"member{n}") for n in range(max(2, bench.scaled(50)))]
    corpora = [write_corpus(member, seed) for seed, member in enumerate(members)]
    for member in members:
        member.join()
        publish = bench.time(Command(member, CLY, "sync", "--push"), runs=1)
    yield Row(f"First publication of {SESSIONS_OF_A_MEMBER} sessions", publish.seconds)

    (reader,) = team.joined("reader")
    sync = Command(reader, CLY, "sync")
    first = bench.time(sync, runs=1)
    total = reader.do("list", "--limit", "1")["total"]
    assert total == len(members) * SESSIONS_OF_A_MEMBER, total
    label = f"{total:,} sessions of {len(members)} members"
    yield Row(f"First fetch of {label}", first.seconds)
    yield Row("Its peak memory", first.memory, target=300 * MB, unit="B")
    idle, peer = bench.compare(sync, bench.typer_import(reader))
    yield Row("Sync with nothing new", idle.seconds, "import typer", peer.seconds)

    corpora[0].grow(1), members[0].sync("--push")
    with Requests().watching() as requests:
        assert reader.sync("--pull")["pulled"] == 1
    read = sum(key.startswith(("parts/", "sessions/")) for key in requests.keys)
    yield Row("Files read after one session grew", read, target=2, unit="files")

    needle = corpora[0].sessions[0].needle
    assert reader.do("search", needle)["hits"]
    queries = {"Search for a rare word": needle, "Search for common words": "return the file"}
    for what, words in queries.items():
        search = Command(reader, CLY, "search", words, "--no-refresh")
        ours, peer = bench.compare(search, bench.typer_import(reader))
        yield Row(f"{what}, {label}", ours.seconds, "import typer", peer.seconds, 2.5)

    members[0].do("share", "withhold", members[0].do("list", "--limit", "1")["sessions"][0]["name"])
    purge = bench.time(sync, runs=1)
    assert reader.do("list", "--limit", "1")["total"] == total - 1
    yield Row("Sync after a withdrawal", purge.seconds)
    yield Row("Its peak memory, with the purge", purge.memory, target=300 * MB, unit="B")


def write_corpus(member, seed):
    size, code = SESSIONS_OF_A_MEMBER * SESSION_BYTES, str(member.clone.top)
    corpus = Corpus.create(member.path, size, sessions=SESSIONS_OF_A_MEMBER, seed=seed, code=code)
    for session in corpus.sessions:
        os.makedirs(session.cwd, exist_ok=True)
    return corpus
