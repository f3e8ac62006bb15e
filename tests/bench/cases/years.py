"""What a collector costs over years: its first capture, each small round, and what piles up."""

import random
import sys

from cly.store.git.upkeep_due import WORKSHOP, is_upkeep_due
from cly.store.library import Library
from tests.bench import GB, MB, Command, Row, disk_usage
from tests.bench.peers import Restic, clear, set_aside
from tests.rig.corpus.texts import Texts
from tests.rig.devices import Device
from tests.rig.git_hosts import BareRepository
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until


def run(bench):
    if home := bench.real_home():
        yield from first_capture(bench, home, "real transcripts", 0.7)
        yield from recovery(bench, bench.real_home(), "real transcripts", 1.1)
    else:
        print("The rows on real transcripts need --transcripts.", file=sys.stderr)
    yield from first_capture(bench, bench.corpus()[0], "generated corpus", 0.9)
    yield from recovery(bench, bench.corpus()[0], "generated corpus")
    yield from small_rounds(bench)
    labels, talks = grown_libraries(bench)
    yield from one_turn(bench, labels, talks)
    for remote in ("folder", "host.git"):
        yield from one_sync(bench, labels, talks, remote)
    yield from memory(bench)


class Talk:
    """One growing session, in real sentences and code."""

    texts = None

    def __init__(self, home):
        Talk.texts = Talk.texts or Texts()
        self.home, self.transcript, self.rng = home, ClaudeTranscript(home), random.Random(1)

    def prose(self, letters):
        return " ".join(self.rng.choices(self.texts.sentences, k=letters // 20))[:letters]

    def turn(self, letters=450):
        """Add two messages. By default their records take 1 KB."""
        self.transcript.turn(self.prose(letters // 4), self.prose(letters * 3 // 4))

    def round(self):
        """Add a turn with a tool call, which takes about 5 KB."""
        lines = self.texts.files[self.rng.choice(self.texts.names)]
        output = "\n".join(lines[self.rng.randrange(len(lines)) :] + lines)[:3000]
        self.transcript.user(self.prose(150)).tool(output).assistant(self.prose(750))


def first_capture(bench, home, what, target):
    restic = Restic(home, home / "restic")
    capture = Command(home, CLY, "document", before=lambda: set_aside(home.library))
    ours, peer = bench.compare(capture, restic.backup(restic.reset))
    assert home.sessions()
    yield Row(f"First capture, {what}", ours.seconds, restic.name, peer.seconds, target)
    ours, peer = bench.compare(Command(home, CLY, "document"), restic.backup())
    yield Row(f"Nothing new, {what}", ours.seconds, restic.name, peer.seconds, 0.25)
    clear(home.path)


def recovery(bench, home, what, size_target=None):
    """Recover from an encrypted folder, beside restic's restore from another."""
    restic, remote, other = Restic(home, home / "restic"), home / "remote", bench.home()
    restic.reset(), restic.backup().measure()
    home.cly("remote", "add", "origin", remote, "--encrypt"), home.cly("sync")
    ours, peer = disk_usage(remote), disk_usage(restic.repository)
    yield Row(f"Remote's bytes, {what}", ours, restic.name, peer, size_target, unit="B")

    def start_anew():
        set_aside(other / ".local", other / ".config", other / ".cache", other / "restored")
        other.cly("remote", "add", "origin", remote, "--key", home / ".config/cly/keys/origin.key")

    words = restic.program, "restore", "latest", "--quiet", "--target", other / "restored"
    restore = Command(other, *words, env=restic.env, before=start_anew)
    peer, ours = bench.compare(restore, Command(other, CLY, "sync", before=start_anew))
    assert other.git("rev-parse", "main") == home.git("rev-parse", "main")
    yield Row(f"Full recovery, {what}", ours.seconds, restic.name, peer.seconds, 1.5)
    clear(home.path, other.path)


def small_rounds(bench):
    """Capture and sync in this process. Upkeep is what the captures start, and nothing more."""
    device, remote = Device(bench.home().path), bench.scratch / "remote"
    device.env["CLY_UPKEEP"] = "1"
    device.do("remote", "add", "origin", remote)
    talk, done = Talk(device), 0
    for rounds, target in ((bench.scaled(200), 4), (bench.scaled(2500), 1.5)):
        for _ in range(rounds - done):
            talk.round(), device.do("document"), device.sync("--no-refresh")
            wait_until(lambda: is_at_rest(device))  # A collector's rounds are minutes apart.
        done, source = rounds, talk.transcript.path.stat().st_size
        for what, folder in (("Library", device.library / ".git"), ("Remote", remote)):
            work = f"{what} after {rounds:,} small rounds, with no gc"
            yield Row(work, disk_usage(folder), "the source", source, target, unit="B")
    device.env["CLY_UPKEEP"] = "0"
    before = disk_usage(device.library / ".git")
    device.talk("To be erased.", "tiny"), device.do("erase", "tiny", "--yes")
    after = disk_usage(device.library / ".git")
    yield Row("Library after erasing a tiny session", after, "before", before, 1.1, unit="B")
    device.do("verify")


def is_at_rest(home):
    with Library(home.library) as library:
        return not is_upkeep_due(library.objects) and not (library.git_folder / WORKSHOP).exists()


def grown_libraries(bench):
    """Return a talk in a young library, and in each of three where a single thing has grown."""
    messages, sessions, commits = (bench.scaled(n) for n in (10_000, 1000, 100_000))
    homes = _young, _long, crowded, old = [bench.home() for _ in range(4)]
    talks = [Talk(home) for home in homes]
    for _ in range(messages // 2):
        talks[1].turn(1200)
    for number in range(sessions):
        ClaudeTranscript(crowded).turn(f"Question {number}?", "An answer.")
    for home, talk in zip(homes, talks, strict=True):
        talk.turn(), home.cly("document")
    add_empty_commits(old, commits)
    labels = f"in {messages:,} messages", f"among {sessions:,} sessions", f"at {commits:,} commits"
    return labels, talks


def one_turn(bench, labels, talks):
    captures = [Command(talk.home, CLY, "document", before=talk.turn) for talk in talks]
    base, *grown = bench.compare(*captures)
    assert base.written, "This file system counts no writes. Set TMPDIR to a folder on a disk."
    for label, ours in zip(labels, grown, strict=True):
        yield Row(f"Bytes written for a 1 KB turn {label}", ours.written, target=MB, unit="B")
        yield Row(f"Capture of that turn {label}", ours.seconds, "at the start", base.seconds, 1.5)


def one_sync(bench, labels, talks, remote):
    """Time the push of one captured turn, and its pull by a second device."""
    name, commands, sent = remote.replace(".", "-"), [], {}
    for talk in talks:
        home, other, place = talk.home, bench.home(), talk.home / remote
        if remote.endswith(".git"):
            BareRepository(place)
        for device in (home, other):
            device.cly("remote", "add", name, place), device.cly("sync", name, timeout=3600)

        def capture(talk=talk):
            talk.turn(), talk.home.cly("document")

        capture()
        sent[talk] = home.json("sync", name)["remotes"][0]["sent_bytes"]
        other.cly("sync", name)
        words = CLY, "sync", name, "--no-refresh"
        commands += [Command(home, *words, before=capture), Command(other, *words)]
    timings, kind = bench.compare(*commands), "git" if remote.endswith(".git") else "file"
    for work, (base, *grown) in (("Push", timings[::2]), ("Pull", timings[1::2])):
        for label, ours in zip(labels, grown, strict=True):
            what = f"{work} of that turn {label}, {kind} remote"
            yield Row(what, ours.seconds, "at the start", base.seconds, 1.5)
            yield Row(f"{what}: memory", ours.memory, "at the start", base.memory, 1.5, unit="B")
    for label, talk in zip(labels, talks[1:], strict=True):
        what = f"Bytes sent for that turn {label}, {kind} remote"
        yield Row(what, sent[talk], "at the start", sent[talks[0]], unit="B")


def add_empty_commits(home, count):
    commit = "commit refs/heads/main\ncommitter cly <cly@localhost> {} +0000\ndata 8\nCapture\n{}\n"
    start = int(home.git("log", "-1", "--format=%ct"))
    script = (commit.format(start, "" if n else "from refs/heads/main^0\n") for n in range(count))
    words = "git", "fast-import", "--quiet", "--depth=0"
    assert home.run(*words, cwd=home.library, stdin="".join(script)).status == 0


def memory(bench):
    home, corpus = bench.corpus(3 * GB)
    commands = {
        "a first capture": Command(home, CLY, "document"),
        "upkeep": Command(home, CLY, "_upkeep"),
        "erase": Command(home, CLY, "erase", corpus.sessions[0].id, "--yes"),
    }
    yield from bench.peak_memory(commands, f"{corpus.bytes // MB:,} MB of sessions")
