"""A share of 50 members and 20,000 sessions, as one more member fetches and searches it."""

import os
import uuid
from types import SimpleNamespace

from msgspec.structs import replace

from cly.store.bundles.archive import Bundle, read_bundle, write_bundle
from cly.store.bundles.spool import Spool
from cly.store.remotes.storage import Storage
from cly.store.shares.files import ShareFiles
from cly.store.shares.parts import FORMAT, Listed, Part, public_key
from cly.store.shares.settings import Share
from cly.store.tree.layout import session_folder
from tests.bench import MB, Command, Row
from tests.rig.corpus import Corpus
from tests.rig.devices import Requests
from tests.rig.home import CLY
from tests.rig.stores import Place
from tests.rig.teams import Team

SESSIONS_OF_A_MEMBER, SESSION_BYTES = 400, 15_000


def run(bench):
    team = Team(bench.scratch, Place(str(bench.scratch / "share"), bench.scratch / "share"))
    writer, members = team.member("writer"), max(2, bench.scaled(50))
    corpus = write_corpus(writer)
    writer.join()
    publish = bench.time(Command(writer, CLY, "sync", "--push"), runs=1)
    yield Row(f"First publication of {SESSIONS_OF_A_MEMBER} sessions", publish.seconds)

    published = [opened(path) for path in team.files_of(writer)]
    for number in range(1, members):
        publish_variants(team.place.folder, number, published)
    (reader,) = team.joined("reader")
    sync = Command(reader, CLY, "sync")
    first = bench.time(sync, runs=1)
    total = reader.do("list", "--limit", "1")["total"]
    assert total == members * SESSIONS_OF_A_MEMBER, total
    label = f"{total:,} sessions of {members} members"
    yield Row(f"First fetch of {label}", first.seconds)
    yield Row("Its peak memory", first.memory, target=300 * MB, unit="B")
    idle, peer = bench.compare(sync, bench.typer_import(reader))
    yield Row("Sync with nothing new", idle.seconds, "import typer", peer.seconds)

    corpus.grow(1), writer.sync("--push")
    with Requests().watching() as requests:
        assert reader.sync("--pull")["pulled"] == 1
    read = sum(key.startswith(("parts/", "sessions/")) for key in requests.keys)
    yield Row("Files read after one session grew", read, target=2, unit="files")

    needle = corpus.sessions[0].needle
    assert reader.do("search", needle)["hits"]
    queries = {"Search for a rare word": needle, "Search for common words": "return the file"}
    for what, words in queries.items():
        search = Command(reader, CLY, "search", words, "--no-refresh")
        ours, peer = bench.compare(search, bench.typer_import(reader))
        yield Row(f"{what}, {label}", ours.seconds, "import typer", peer.seconds, 2.5)

    writer.do("share", "withhold", writer.do("list", "--limit", "1")["sessions"][0]["name"])
    purge = bench.time(sync, runs=1)
    assert reader.do("list", "--limit", "1")["total"] == total - 1
    yield Row("Sync after a withdrawal", purge.seconds)
    yield Row("Its peak memory, with the purge", purge.memory, target=300 * MB, unit="B")


def write_corpus(member):
    size, code = SESSIONS_OF_A_MEMBER * SESSION_BYTES, str(member.clone.top)
    corpus = Corpus.create(member.path, size, sessions=SESSIONS_OF_A_MEMBER, code=code)
    for session in corpus.sessions:
        os.makedirs(session.cwd, exist_ok=True)
    return corpus


def opened(path):
    """Return a shared session's manifest and the content of its files."""
    with Spool() as spool:
        manifest = read_bundle(path, spool)
        count = len(manifest.sessions[0].native)
        return manifest, [b"".join(spool.read(number)) for number in range(count)]


def publish_variants(folder, number, published):
    """Write another member's part, which is many times quicker than a capture and a sync.

    Its sessions have ids and rare words of their own, so that no two members have a page in common.
    """
    share = Share(url=str(folder), member=f"member{number}", project="api")
    files, sessions, secret = ShareFiles(share, Storage(share), None), {}, os.urandom(32)
    draft = folder / files.own_key("draft")
    draft.parent.mkdir()
    for manifest, contents in published:
        (old,) = manifest.sessions
        new = replace(old, session_id=str(uuid.uuid4()))
        texts = [
            text.replace(old.session_id.encode(), new.session_id.encode())
            .replace(b'"id":"', b'"id":"%d' % number)
            .replace(b"zq", b"z%dq" % number)
            for text in contents
        ]
        native = (replace(f, size=len(text)) for f, text in zip(old.native, texts, strict=True))
        variant = replace(manifest, sessions=(replace(new, native=tuple(native)),))
        spool = SimpleNamespace(read=[[text] for text in texts].__getitem__)
        digest = write_bundle(Bundle(variant, spool), draft)
        path = draft.rename(folder / files.own_key(digest))
        sessions[session_folder(new)] = Listed(digest, path.stat().st_size, digest)
    files.write_part(Part(FORMAT, share.member, public_key(secret), 1, sessions), secret)
