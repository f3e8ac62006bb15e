import os

from tests.ingest.agents import archive
from tests.ingest.agents.archive import prose
from tests.ingest.redaction.secrets import GITHUB


def capture(home, **options):
    arguments = ("--engine", "generic-markdown", "--source", home / "notes")
    return home.json("document", *arguments, **options)


def titles():
    return sorted(entry.session.title for entry in archive.entries())


def test_a_diary_has_a_title_a_path_and_revisions(home):
    path = home.write("notes/topics/2026-07-01 pool.md", "---\n# no\n---\n# The pool ##\n\nFive.\n")
    home.write("notes/plain.MD", "```\n# a comment\n```\n")
    home.write("notes/.trash/old.md", "# Deleted\n")
    home.cly("document", "--agent", "generic-markdown", "--source", home / "notes")
    by_title = {entry.session.title: entry for entry in archive.entries()}
    assert by_title.keys() == {"The pool", "plain"}
    first = by_title["The pool"]
    assert first.session.started == "2026-07-01T00:00:00.000Z"
    assert first.session.native[-1].path == "topics/2026-07-01 pool.md"

    os.utime(path, (2e9, 2e9))
    assert not archive.run("generic-markdown", source=home / "notes").commits

    path.write_text("# Shorter\n")
    archive.run("generic-markdown", source=home / "notes")
    sides = [e for e in archive.entries() if e.session.session_id == first.session.session_id]
    second, earlier = sorted(sides, key=lambda side: side.variant)
    assert earlier.tree == first.tree
    assert (second.session.title, prose(second)) == ("Shorter", [("user", "# Shorter")])
    assert second.revision != first.revision


def test_diaries_of_one_name_stay_apart_and_the_library_is_no_diary(home, monkeypatch):
    monkeypatch.setenv("CLY_LIBRARY_HOME", str(home / "notes/library"))
    for folder in ("a", "b"):
        home.write(f"notes/{folder}/today.md", folder)
        archive.run("generic-markdown", source=home / "notes" / folder)
    archive.run("generic-markdown", source=home / "notes")
    assert sorted(prose(entry) for entry in archive.entries()) == [[("user", "a")], [("user", "b")]]


def test_an_excluded_folder_below_the_source_is_left_out(home):
    home.configure('[exclude]\ndirectories = ["~/notes/private", "~/client"]\n')
    for path in ("notes/open.md", "notes/private/a/plan.md", "client/deal.md"):
        home.write(path, "Text")
    (home / "notes/linked").symlink_to(home / "client")
    (home / "notes/linked.md").symlink_to(home / "client/deal.md")
    capture(home)
    assert titles() == ["open"]
    private = archive.run("generic-markdown", source=home / "notes/private")
    assert (private.skipped, private.problems, titles()) == (1, [], ["open"])


def test_what_editors_and_tools_leave_beside_diaries_is_no_error(home):
    home.write("notes/day.md", "Text")
    home.write("notes/._day.md", b"\0\5\26\7")
    home.write("elsewhere/linked.md", "More")
    (home / "notes/node_modules").mkdir()
    for link, target in {".#day.md": "me@host.1", "node_modules/a.md": "gone", "up": ".."}.items():
        (home / "notes" / link).symlink_to(target)
    (home / "notes/more").symlink_to(home / "elsewhere")
    capture(home)
    assert titles() == ["day", "linked"]


def test_touching_a_diary_that_holds_a_secret_changes_nothing(home):
    path = home.write("notes/day.md", f"The token is {GITHUB}.")
    assert capture(home)["redactions"] == {"github-token": 1}
    os.utime(path, (2e9, 2e9))
    assert not capture(home)["commits"]
