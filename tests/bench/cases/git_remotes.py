"""A plain git remote on this machine, beside `git push` and beside a folder."""

from functools import partial

from tests.bench import GB, MB, Command, Row
from tests.bench.peers import set_aside
from tests.rig.git_hosts import BareRepository, GitOverSsh
from tests.rig.home import CLY


def run(bench):
    (home, _), other = bench.corpus(300 * MB), bench.home()
    home.cly("document")
    host, peer, folder = (bench.scratch / name for name in ("host.git", "peer.git", "folder"))
    ours, theirs = bench.compare(
        Command(home, CLY, "sync", before=partial(start_anew, home, host)),
        Command(
            home, "git", "-C", home.library, "push", "-q", peer, "main", before=partial(empty, peer)
        ),
    )
    yield Row("First push", ours.seconds, "git push", theirs.seconds, target=1.5)

    home.cly("remote", "add", "folder", folder), home.cly("sync", "folder")
    with GitOverSsh(bench.scratch / "sshd") as server:
        served = server.new_repository()
        served.connect(home), served.connect(other)
        home.cly("remote", "add", "ssh", served.url), home.cly("sync", "ssh")
        places = (host, served.url, folder)
        recoveries = (Command(other, CLY, "sync", before=partial(join, other, at)) for at in places)
        local, over_ssh, theirs = bench.compare(*recoveries)
        yield Row("Full recovery", local.seconds, "from a folder", theirs.seconds, target=1.2)
        yield Row("Full recovery over SSH", over_ssh.seconds, "from a folder", theirs.seconds)
        before = server.connections()
        home.cly("sync", "ssh")
        yield Row("Nothing new", server.connections() - before, target=1, unit="connections")

    (home, _), other = bench.corpus(3 * GB), bench.home()
    home.cly("document", timeout=3600)
    commands = {
        "push": Command(home, CLY, "sync", before=partial(start_anew, home, host)),
        "recovery": Command(other, CLY, "sync", before=partial(join, other, host)),
    }
    yield from bench.peak_memory(commands, "3 GB library")


def empty(repository):
    set_aside(repository)
    BareRepository(repository)


def start_anew(home, repository):
    empty(repository), set_aside(home.state / "remotes"), home.configure("")
    home.cly("remote", "add", "host", repository)


def join(home, url):
    set_aside(home / ".local", home / ".config")
    home.cly("remote", "add", "origin", url)
