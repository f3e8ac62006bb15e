"""Saving and restoring one session beside tar, a giant one's memory, and a store of 10,000."""

import msgspec

from cly.store.bundles.index import IndexEntry, Summary
from tests.bench import GB, MB, Command, Row
from tests.bench.peers import clear
from tests.rig.corpus import Corpus
from tests.rig.home import CLY


def run(bench):
    for agent in ("claude", "codex"):
        yield from beside_tar(bench, agent)
    yield from giant(bench)
    yield from listing(bench)


def archived_session(bench, agent, size):
    """A home with one archived session of that size, a second home, and a store for both."""
    seed = next(seed for seed in range(99) if agent_of_largest(bench, seed) == agent)
    home, corpus = bench.corpus(0, sessions=1, giant=size, formats="current", seed=seed)
    other = bench.home()
    home.env["CLY_STORE"] = other.env["CLY_STORE"] = str(home / "store")
    home.cly("document", timeout=3600)
    return home, other, corpus.sessions[-1]


def agent_of_largest(bench, seed):
    corpus = Corpus.create(bench.home().path, sessions=1, giant=1, formats="current", seed=seed)
    return corpus.sessions[-1].agent


def commands(home, other, session):
    ref = home.json("save", session.id, timeout=3600)["ref"]
    save = Command(home, CLY, "save", session.id)
    store = other / f".{session.agent}"
    return save, Command(other, CLY, "restore", ref, "--into", "src", before=lambda: clear(store))


def beside_tar(bench, agent):
    home, other, session = archived_session(bench, agent, 50 * MB)
    save, restore = commands(home, other, session)
    tarball, unpacked = home / "session.tgz", other / "unpacked"

    def empty_folder():
        clear(unpacked)
        unpacked.mkdir()

    ours, peer = bench.compare(save, Command(home, "tar", "czf", tarball, f"./{session.path}"))
    what = f"a {agent} session of {session.bytes // MB} MB"
    yield Row(f"Save {what}", ours.seconds, "tar czf", peer.seconds, 1.0)
    untar = Command(other, "tar", "xzf", tarball, "-C", unpacked, before=empty_folder)
    ours, peer = bench.compare(restore, untar)
    yield Row(f"Restore {what}, with new paths", ours.seconds, "tar xzf", peer.seconds, 3.0)


def giant(bench):
    home, other, session = archived_session(bench, "codex", GB)
    for verb, command in zip(("Save", "Restore"), commands(home, other, session), strict=True):
        work = f"{verb} a session of {session.bytes // MB} MB, peak memory"
        yield Row(work, bench.time(command, runs=1).memory, target=300 * MB, unit="B")
    clear(home.path), clear(other.path)


def listing(bench):
    """Each bundle is a dangling link, so the listing would fail if it opened one."""
    home, count = bench.home(), bench.scaled(10_000)
    (home / "store/bundles").mkdir(parents=True)
    for number in range(count):
        ref, branch = f"{number:064x}", f"branch-{number % 100}"
        summary = Summary("claude", ref[-32:], "A title", "/code", branch, None, None, 2, "host")
        home.write(
            f"store/index/branch/{branch}/{ref}",
            msgspec.json.encode(IndexEntry(1, ref, (summary,))),
        )
        (home / "store/bundles" / ref).symlink_to("absent")
    words = ["list", "--remote", "--store", home / "store", "--branch", "branch-0"]
    assert len(home.json(*words)["sessions"]) == -(-count // 100)
    ours, peer = bench.compare(Command(home, CLY, *words), bench.typer_import(home))
    work = f"List a branch among {count:,} bundles, opening none"
    yield Row(work, ours.seconds, "import typer", peer.seconds)
