import shutil
from contextlib import chdir

import pytest

from cly.store.projects.origins import normal_origin
from tests.rig.devices import Device
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.viewer import Site

ORIGIN = "git@github.com:acme/api.git"


@pytest.fixture
def device(home):
    return Device(home.path)


@pytest.fixture
def api(home):
    repository = Repository.create(home / "code/api", ORIGIN)
    repository.commit({"src/pool.py": "x\n"})
    return repository


def talk(device, name, directory, branch="main"):
    return ClaudeTranscript(device, name, directory, branch).turn(f"The pool of {name}", "Yes")


def listed(device, directory, *options):
    with chdir(directory):
        return {each["session_id"] for each in device.do("list", *options)["sessions"]}


@pytest.mark.parametrize(
    "address",
    [
        ORIGIN,
        "https://github.com/Acme/API/",
        "https://me:p@ss/w?rd@github.com/acme/api.git",
        "https://github.com/acme/api?token=secret#x",
        "ssh://git@github.com:22/acme/api",
        "hg::https://token@github.com/acme/api",
        "github.com/acme/api",
    ],
)
def test_an_origin_has_one_spelling_and_no_credential(address):
    assert normal_origin(address) == "github.com/acme/api"


def test_a_capture_records_the_repository_and_every_branch(device, api):
    api.git("remote", "set-url", "origin", "https://me:hunter2pass@github.com/acme/api")
    chat = talk(device, "a", api.top / "src", "fix/pool")
    device.do("document")
    chat.branch = "main"
    chat.turn("More", "Yes")
    [session] = device.do("list", "--all", "--branch", "fix/pool")["sessions"]
    assert (session["branch"], session["branches"]) == ("main", ["fix/pool", "main"])
    root = api.git("rev-parse", "HEAD~")
    expected = {"name": "api", "root": root, "origin": "github.com/acme/api", "place": "src"}
    assert session["project"] == expected
    assert "hunter2pass" not in device.everything_stored()


def test_worktrees_and_clones_are_one_project(device, api):
    tree, clone = api.worktree(device / "elsewhere", "fix"), api.clone(device / "copy")
    shallow = api.clone(device / "shallow", "--depth=1")
    shallow.git("remote", "set-url", "origin", "https://github.com/acme/api")
    places = {"tree": tree.top / "src", "clone": clone.top, "shallow": shallow.top}
    for name, directory in (places | {"web": Repository.create(device / "web").top}).items():
        talk(device, name, directory)
    CodexTranscript(device, "gone", "/gone", git={"repository_url": ORIGIN}).turn("pool", "Yes")
    device.do("document")
    api.git("worktree", "remove", tree.top)
    ours = {*places, "gone"}
    assert listed(device, api.top) == listed(device, shallow.top) == ours
    assert listed(device, api.top, "--dir", "src") == {"tree"}
    hits = device.do("search", "pool", "--dir", clone.top)["hits"]
    assert {hit["session_id"] for hit in hits} == ours
    assert [row["sessions"] for row in device.do("stats")["by_project"]] == [4, 1]
    with chdir(api.top):
        saved = device.do("save", "--store", device / "bundles")["sessions"]
    assert {each["session_id"] for each in saved} == ours


@pytest.mark.parametrize("name", ["https://github.com/me/fork.git", "~/fork"])
def test_forks_can_be_told_apart(device, api, name):
    fork = api.clone(device / "fork")
    fork.git("remote", "set-url", "origin", "git@github.com:me/fork")
    talk(device, "api", api.top)
    talk(device, "fork", fork.top)
    assert listed(device, api.top) == {"api", "fork"}
    device.configure(f'[projects]\nseparate = ["{name}"]')
    assert (listed(device, api.top), listed(device, fork.top)) == ({"api"}, {"fork"})
    assert len(device.do("stats")["by_project"]) == 2


@pytest.mark.parametrize(
    "rule",
    ['directories = ["~/code/api"]', 'projects = ["API"]', 'projects = ["github.com/acme/*"]'],
)
def test_an_exclusion_covers_every_checkout(device, api, rule):
    device.configure(f"[exclude]\n{rule}")
    talk(device, "tree", api.worktree(device / "tree", "fix").top)
    talk(device, "clone", api.clone(device / "copy").top / "src")
    talk(device, "web", Repository.create(device / "web").top)
    assert listed(device, device.path) == {"web"}


def test_a_worktree_of_a_repository_in_an_excluded_folder_is_excluded(device, api):
    device.configure('[exclude]\ndirectories = ["~/code"]')
    talk(device, "tree", api.worktree(device / "tree", "fix").top)
    assert listed(device, device.path) == set()


def test_a_session_that_is_older_than_its_repository_joins_it(device):
    (device / "new").mkdir()
    talk(device, "early", device / "new")
    device.do("document")
    shutil.rmtree(device / ".claude")
    clone = Repository.create(device / "new").clone(device / "copy")
    assert listed(device, clone.top) == {"early"}


def test_a_worktree_that_was_removed_before_any_capture(device, api):
    api.git("branch", "fix/pool")
    talk(device, "inside", api.top / ".claude/worktrees/x/src", "x")
    talk(device, "beside", device / "code/api-fix", "fix/pool")
    talk(device, "other branch", device / "code/api-v2", "main")
    talk(device, "other name", device / "code/apiary", "fix/pool")
    assert listed(device, api.top) == {"inside", "beside"}


@pytest.mark.slow
def test_what_the_last_release_archived_gets_its_project(home, device, api, released):
    tree = api.worktree(device / "tree", "fix")
    chat = talk(device, "old", tree.top, "fix")
    chat.branch = "main"
    chat.turn("More", "Yes")
    home.cly("document", program=released)
    shutil.rmtree(device / ".claude")
    device.do("document")
    api.git("worktree", "remove", tree.top)
    assert listed(device, api.top, "--branch", "fix") == {"old"}


def test_a_session_goes_on_in_this_machines_clone(device, api, tmp_path):
    other = Device(tmp_path / "other")
    ids = [talk(device, None, api.top / "src").id for _ in range(3)]
    device.do("document")
    for machine in (device, other):
        machine.do("remote", "add", "origin", tmp_path / "remote")
        machine.do("sync")
    Repository.create(other / "code/api")
    clone, chosen = api.clone(other / "work/acme/service"), api.clone(tmp_path / "chosen")

    def restored(session, *options):
        return other.do("restore", session, *options)["sessions"][0]["directory"]

    assert restored(ids[0]) == str(clone.top / "src")
    restored(ids[1], "--into", chosen.top / "src")
    assert restored(ids[2]) == str(chosen.top / "src")


@pytest.mark.parametrize("kind", [ClaudeTranscript, CodexTranscript])
def test_a_session_that_its_agent_still_has_leaves_a_removed_worktree(device, api, kind):
    worktree = api.worktree(device / "code/api-fix", "fix")
    session = kind(device, None, worktree.top).turn("The pool", "Yes")
    device.do("document")
    api.git("worktree", "remove", worktree.top)
    restored = device.do("restore", session.id, ok=kind is ClaudeTranscript)
    assert restored["sessions"][0]["directory"] == str(api.top)


@pytest.mark.slow
def test_the_viewer_has_one_entry_for_a_project_whose_checkouts_are_gone(home, device, api):
    talk(device, "first", api.top / "src")
    talk(device, "second", api.clone(device / "code/copy").top)
    talk(device, "third", Repository.create(device / "web").top)
    device.do("document")
    shutil.rmtree(device / "code")
    with Site(home, "--no-refresh") as site:
        page = site.get(f"/?project={api.top}")
    assert "pool of first" in page and "pool of second" in page and "pool of third" not in page
    assert f'value="{api.top}"' in page and f'value="{device / "code/copy"}"' not in page
