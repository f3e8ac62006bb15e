from tests.ingest.activity.records import claude_call
from tests.ingest.attribution.test_blame import BY_HAND, CLOSE, OPEN


def matches(shop, revision):
    sessions = shop.do("list", "--commit", revision)["sessions"]
    return [(each["session_id"], each["match"]["by"], each["match"]["share"]) for each in sessions]


def test_revisions_and_ranges_are_matched_by_content_the_best_first(shop, home):
    repository = shop.repository
    shop.write(shop.session("large"), "pool.go", OPEN + CLOSE)
    shop.write(shop.session("small", "2026-03-02"), "size.go", "var poolSize = 8\nvar idle = 2\n")
    repository.git("switch", "-qc", "feature")
    repository.commit({"pool.go": OPEN + CLOSE})
    repository.commit({"size.go": "var poolSize = 8\nvar idle = 2\n"})
    repository.commit({"hand.go": BY_HAND + BY_HAND.replace("Hand", "Foot")})
    assert matches(shop, "HEAD") == matches(shop, "HEAD..main") == []
    assert matches(shop, "HEAD~2") == [("large", ["content"], 1)]
    both = [("large", ["content"], 0.5), ("small", ["content"], 0.125)]
    assert matches(shop, "main..feature") == both
    repository.git("switch", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "feature", "-m", "Merge")
    assert matches(shop, "HEAD") == both
    assert shop.listed("--commit", "HEAD", "--file", "size.go") == ["small"]
    assert "content     50%    large" in home.cly("list", "--commit", "@", cwd=repository.top).out
    for unknown in ("nowhere", "HEAD~99", "main..nowhere", "HEAD:pool.go", "--output=x"):
        assert shop.do("list", f"--commit={unknown}", ok=False)["code"] == "usage"


def test_removed_lines_count_for_the_session_that_removed_them(shop):
    shop.write(shop.session("writer"), "pool.go", OPEN + CLOSE)
    shop.repository.commit({"pool.go": OPEN + CLOSE})
    shop.edit(shop.session("remover", "2026-03-02"), "pool.go", CLOSE, "")
    shop.repository.commit({"pool.go": OPEN})
    assert matches(shop, "HEAD") == [("remover", ["content"], 1)]
    shop.repository.commit({"pool.go": OPEN.replace("\t", "    ")})
    assert matches(shop, "HEAD") == []


def test_a_session_that_committed_is_found_after_a_rebase(shop):
    subject = 'Update the "pool" lock file'
    sha = shop.repository.commit({"lock": "generated\n"}, subject, time="2026-03-01T00:01:00Z")
    command = {"command": 'git commit -am "Update the \\"pool\\" lock file"'}
    claude_call(shop.session("maker"), "Bash", command, f"[main {sha[:7]}] {subject}")
    claude_call(shop.session("earlier", "2026-02-01"), "Bash", command)
    assert matches(shop, "HEAD") == [("maker", ["id"], 0)]
    shop.repository.git("commit", "-q", "--amend", "--no-edit")
    assert matches(shop, "HEAD") == [("maker", ["message"], 0)]


def test_a_plan_counts_for_a_commit_only_where_nobody_wrote_the_lines(shop):
    claude_call(shop.session("planner"), "ExitPlanMode", {"plan": f"So:\n```go\n{OPEN}{CLOSE}```"})
    shop.repository.commit({"pool.go": OPEN + CLOSE})
    assert matches(shop, "HEAD") == [("planner", ["plan"], 1)]
    assert set(shop.authors("pool.go")) == {"-"}
    shop.write(shop.session("writer", "2026-03-02"), "pool.go", OPEN + CLOSE)
    assert matches(shop, "HEAD") == [("writer", ["content"], 1)]


def test_a_session_from_an_unknown_directory_is_matched(shop):
    shop.write(shop.session("away", directory="C:\\Users\\me\\api"), "src\\Pool.go", OPEN)
    shop.repository.commit({"src/Pool.go": OPEN})
    assert matches(shop, "HEAD") == [("away", ["content"], 1)]


def test_file_follows_renames_in_every_clone(shop, home):
    repository = shop.repository
    shop.write(shop.session("first"), "old.go", OPEN)
    shop.write(shop.session("namesake"), "sub/new.go", CLOSE)
    repository.commit({"old.go": OPEN})
    repository.git("mv", "old.go", "new.go")
    repository.commit(time="2026-03-05T00:00:00Z")
    shop.write(shop.session("reuser", "2026-03-06"), "old.go", CLOSE)
    shop.write(shop.session("second", "2026-03-07"), "new.go", OPEN + CLOSE)
    for top in (repository.top, repository.clone(home / "clone").top):
        assert shop.listed("--file", "new.go", cwd=top) == ["second", "first"]


def test_show_marks_edits_and_commits(shop, home):
    chat = shop.session("a")
    shop.write(chat, "pool.go", OPEN)
    shop.edit(chat, "pool.go", "timeout", "limit")
    shop.write(chat, "refused.go", OPEN, failed=True)
    claude_call(chat.turn("Commit", "Done"), "Bash", {"command": "git commit"}, "[main 1a2b3c4] x")
    text = home.cly("show", "a").out
    assert "Yes\n  edited pool.go\n\nUser" in text and text.endswith("Done\n  committed 1a2b3c4\n")
    rest = home.cly("show", "a", "--from", "2", "--tools").out
    assert "pool.go" not in rest and "Bash  git commit\n    > [main 1a2b3c4] x\n" in rest
    messages = shop.do("show", "a", "--from", "3", "--tools")["session"]["messages"]
    assert [(one["content"], one["calls"][0]["input"]) for one in messages] == [
        ("Done", "git commit")
    ]
    assert shop.do("show", "a", "--from", "4", ok=False)["code"] == "usage"
