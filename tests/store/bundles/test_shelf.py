"""`save`, `list --remote`, `delete` and `reindex`, on every kind of store."""

import hashlib
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from cly.store.bundles.index import IndexEntry, Summary
from cly.store.bundles.shelf import Shelf
from cly.store.remotes.encryption import new_key
from cly.store.remotes.storage import Storage
from tests.rig.moving import fake_secret, files_in, restore, save
from tests.rig.programs import require
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def session_on(home, branch, kind=ClaudeTranscript):
    return kind(home, directory=home / "api", branch=branch).turn(f"About {branch}.", "Yes.")


def listed(home, *options, **more):
    return [
        (s["ref"], s["branch"]) for s in home.json("list", "--remote", *options, **more)["sessions"]
    ]


@pytest.mark.slow
def test_bundle_is_saved_listed_restored_reindexed_and_deleted(place, home, other_home):
    place.connect(other_home)
    home.env["CLY_STORE"] = other_home.env["CLY_STORE"] = place.url
    session_on(home, "feature/foo"), session_on(home, "feature-foo", CodexTranscript)

    saved = home.json("save", "--all")

    ref, files = saved["ref"], place.files()
    entries = [f"index/branch/feature%2Ffoo/{ref}", f"index/branch/feature-foo/{ref}"]
    assert sorted(files) == [f"bundles/{ref}", *entries]
    assert hashlib.sha256(files[f"bundles/{ref}"]).hexdigest() == ref
    assert saved["bytes"] == len(files[f"bundles/{ref}"])
    assert listed(other_home, "--branch", "feature/foo") == [(ref, "feature/foo")]
    assert len(other_home.json("restore", ref)["sessions"]) == 2

    with Storage.open(place.url) as storage:
        storage.delete(entries[0])
        storage.write(entries[1], b"{damaged")
        storage.write(f"index/branch/old/{'0' * 64}", b"{}")
    with Shelf.open(place.url) as shelf:
        assert shelf.sessions(None).damaged == 2
        assert shelf.reindex().written == entries
        assert place.files() == files
        assert shelf.delete(shelf.resolve(ref[:8])) == [*entries, f"bundles/{ref}"]
    assert place.files() == {}
    assert other_home.json("restore", ref, status=1)["code"] == "bundle-not-found"


@pytest.mark.slow
@pytest.mark.parametrize(
    "place",
    ["folder", pytest.param("seaweedfs", marks=pytest.mark.slow)],
    indirect=True,
)
def test_over_a_thousand_entries_are_listed_without_any_bundle(place, home):
    def write(number):
        ref, summary = (
            f"{number:064x}",
            Summary("claude", "s", "", None, "main", None, None, 2, None),
        )
        storage.write(
            f"index/branch/main/{ref}", msgspec.json.encode(IndexEntry(1, ref, (summary,)))
        )

    with Storage.open(place.url) as storage, ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(1010)))

    assert len(set(listed(home, "--store", place.url, "--branch", "main"))) == 1010
    assert len(home.json("reindex", "--store", place.url)["removed"]) == 1010
    assert place.files() == {}


@pytest.mark.slow
def test_delete_finds_an_entry_beyond_the_first_thousand_keys(s3, home):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    server = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]  # A thousand requests would take too long.
    ref = "f" * 64
    keys = [f"index/branch/a/{number:064x}" for number in range(1010)]
    for key in [*keys, f"index/branch/z/{ref}", f"bundles/{ref}"]:
        server.put_object(s3.name, key, b"{}")

    home.cly("delete", ref[:8], "--store", s3.url)

    assert s3.keys() == keys


@pytest.mark.slow
def test_same_sessions_give_the_same_ref_and_nothing_else_is_packed(home, store):
    first, second = session_on(home, "main"), session_on(home, "main", CodexTranscript)
    first.turn(f"Use {fake_secret()} and hunter-42.", "No.")
    unrelated = ClaudeTranscript(home, directory="/elsewhere").turn("Private.", "Yes.")
    home.cly("document")
    home.configure("[redaction]\npatterns = ['hunter-[0-9]+']\n")
    (home / "api").mkdir()

    saved = home.json("save", "--branch", "main", "--no-refresh", cwd=home / "api")

    assert (saved["redacted"], len(saved["sessions"])) == (2, 2)
    assert save(home, second.id, first.id, first.id[:8], "--no-refresh") == saved["ref"]
    import zstandard

    with zstandard.open(store / "bundles" / saved["ref"]) as bundle:
        archive = bundle.read()
    unpacked = home.run(require("tar"), "-xOf", "-", stdin=archive).out
    assert "About main." in unpacked
    assert not any(text in unpacked for text in (fake_secret(), "hunter-42", unrelated.id))


@pytest.mark.slow
def test_listing_defaults_to_the_branch_that_is_checked_out(home):
    refs = {branch: save(home, session_on(home, branch).id) for branch in ("main", "fix", None)}
    home.write("api/.git/HEAD", "ref: refs/heads/fix\n")
    assert listed(home, cwd=home / "api") == [(refs["fix"], "fix")]
    assert set(listed(home, "--all", cwd=home / "api")) == {(r, b) for b, r in refs.items()}
    assert listed(home, "--branch", "none") == []


@pytest.mark.slow
def test_concurrent_saves_all_arrive(home):
    sessions = [session_on(home, "main") for _ in range(3)]
    home.cly("document")
    with ThreadPoolExecutor(4) as pool:
        refs = list(pool.map(lambda each: save(home, each.id), [*sessions, sessions[0]]))
    assert sorted(listed(home)) == sorted({(ref, "main") for ref in refs}) and len(set(refs)) == 3


@pytest.mark.slow
def test_encrypted_bundle_shows_nothing_and_needs_its_key(home, other_home, store):
    key, wrong = (other_home.write(name, new_key()) for name in ("key", "wrong"))
    recipient = key.read_text().split()[3]
    session = session_on(home, "secret-plan")

    ref = save(home, session.id, "--encrypt", recipient)

    stored = files_in(store)
    assert not any(
        word in f"{path.relative_to(store)}{data}"
        for path, data in stored.items()
        for word in ("secret-plan", session.id, "claude")
    )
    assert other_home.json("list", "--remote")["locked"] == 1
    assert list(other_home.json("reindex")["skipped"]) == [ref] and files_in(store) == stored
    assert other_home.json("restore", ref, "--key", wrong, status=1)["code"] == "wrong-key"
    other_home.configure(f"[remotes.team]\nurl = '{store}'\nkey = '{key}'\n")
    (store / "index/encrypted" / ref).unlink()
    other_home.cly("reindex", "--store", "team")
    assert listed(other_home, "--branch", "secret-plan", env={"CLY_KEY": str(key)}) == [
        (ref, "secret-plan")
    ]
    assert restore(other_home, ref, "--store", "team")["status"] == "restored"
    again = save(other_home, session.id, "--store", "team")
    assert (store / "bundles" / again).read_bytes().startswith(b"age-encryption")


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        (["save"], 3, "no-sessions"),
        (["restore"], 2, "missing-ref"),
        (["delete"], 2, "missing-ref"),
        (["restore", "deadbeef"], 1, "bundle-not-found"),
        (["restore", "../../x", "--store", "."], 1, "bundle-not-found"),
        (["restore", "nothing"], 1, "session-not-found"),
        (["delete", "f" * 64], 1, "bundle-not-found"),
    ],
)
def test_each_cause_has_its_code(words, status, code, home):
    assert home.json(*words, status=status)["code"] == code


@pytest.mark.parametrize("refresh", [[], ["--no-refresh"]])
@pytest.mark.slow
def test_session_that_cannot_be_redacted_is_not_saved(refresh, home, store):
    session = session_on(home, "main")
    home.cly("document")
    session.turn("More.", "Yes.")
    program = (
        "from cly.ingest.redaction.scanner import Scanner; Scanner.lines = lambda *_: 1 / 0\n"
        "from cly.cli.main import main; main()"
    )
    result = home.run(sys.executable, "-c", program, "save", session.id, "--json", *refresh)
    assert '"code":"redaction-failed"' in result.out and not store.exists()


@pytest.mark.slow
def test_lochy_variable_and_default_folder(home):
    session = session_on(home, "main")
    del home.env["CLY_STORE"]
    assert home.json("save", session.id)["store"] == str(home / ".local/share/cly/store")
    named = home.json("save", session.id, env={"LOCHY_STORE": f"file://{home.path}/s"})
    assert (home / "s/bundles" / named["ref"]).exists()


def test_reindex_under_a_lower_limit_keeps_what_others_can_read(home, store):
    ref, before = save(home, session_on(home, "main").id), files_in(store)
    done = home.json("reindex", env={"CLY_BUNDLE_MAX_BYTES": "10"})
    assert list(done["skipped"]) == [ref] and files_in(store) == before


def test_install_without_the_s3_extra_says_so(home):
    program = "import sys; sys.modules['botocore'] = None; from cly.cli.main import main; main()"
    words = ["restore", "f" * 64, "--store", "s3://bucket", "--json"]
    assert '"code":"s3-extra-missing"' in home.run(sys.executable, "-c", program, *words).out


@pytest.mark.slow
@pytest.mark.parametrize("place", ["seaweedfs"], indirect=True)
def test_wrong_credentials_missing_bucket_and_dead_endpoint_differ(place, home):
    def code(url=place.url, **env):
        return home.json("restore", "f" * 64, "--store", url, env=env, status=1)["code"]

    assert code() == "bundle-not-found"
    assert code(AWS_SECRET_ACCESS_KEY="wrong") == "store-denied"
    assert code("s3://no-such-bucket/x") == "store-not-found"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert code(CLY_S3_ENDPOINT=endpoint) == "store-unreachable"
