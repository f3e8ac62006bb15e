import json

from tests.rig.repositories import Repository

POOL = "def open_pool(size):\n    connections = connect(size)\n    return connections\n"
DRAIN = "def drain_pool(pool):\n    pool.close_all()\n"
BY_HAND = "# Reviewed by a person.\n"


def test_blame_stays_right_through_a_git_workflow(
    home, other_home, agents, other_agents, model, tmp_path
):
    main = Repository.create(agents.trust("code/api"))
    tree = main.worktree(home / "code/fix", "fix/pool")
    path, accept = str(tree.top / "pool.py"), ("--permission-mode", "acceptEdits")
    write = {"file_path": path, "content": POOL}
    edit = {"file_path": path, "old_string": "t(size)", "new_string": "t(size, timeout=30)"}
    patch = "*** Begin Patch\n*** Update File: pool.py\n@@\n     return connections\n"
    patch += "".join(f"+{line}\n" for line in DRAIN.splitlines()) + "*** End Patch"
    model.script["Open it"] = f"[[tool Write {json.dumps(write)}]]"
    model.script["Time out"] = (
        f"[[tool Read {json.dumps({'file_path': path})}]] [[tool Edit {json.dumps(edit)}]]"
    )
    model.script["Drain it"] = f"[[run apply_patch <<'EOF'\n{patch}\nEOF]]"
    claude = agents.turn("claude", "Open it", *accept, cwd=tree.top)
    agents.turn("claude", "Time out", *accept, resume=claude, cwd=tree.top)
    tree.commit()
    codex = agents.turn("codex", "Drain it", cwd=tree.top)
    tree.write({"pool.py": (tree.top / "pool.py").read_text() + BY_HAND})

    def check(repository, name="pool.py", machine=home):
        lines = machine.json("blame", name, cwd=repository.top)["lines"]
        found = [[(s["session_id"], s["position"]) for s in line["sessions"]] for line in lines]
        assert found == [[(claude, 0)], [(claude, 2)], [(claude, 0)], *[[(codex, 0)]] * 2, []]
        rows = repository.git("blame", "-ls", "--root", name).splitlines()
        assert [line["commit"] or "0" * 40 for line in lines] == [row[:40] for row in rows]

    def listed(repository, *options, machine=home):
        sessions = machine.json("list", *options, cwd=repository.top)["sessions"]
        return [each["session_id"] for each in sessions]

    check(tree)
    tree.commit()
    main.commit({"other.txt": "Meanwhile.\n"})
    tree.git("rebase", "-q", "main")
    check(tree)
    assert [listed(tree, "--commit", name) for name in ("HEAD~", "HEAD")] == [[claude], [codex]]
    main.git("merge", "-q", "--squash", "fix/pool")
    squash = main.commit()
    check(main)
    main.git("mv", "pool.py", "connections.py")
    main.commit()
    check(main, "connections.py")
    main.git("worktree", "remove", tree.top)
    check(main, "connections.py")
    for machine in (home, other_home):
        machine.cly("remote", "add", "origin", tmp_path / "remote")
        machine.cly("sync")
    clone = main.clone(other_home / "src/service")
    check(clone, "connections.py", other_home)
    for repository, machine in ((main, home), (clone, other_home)):
        assert listed(repository, "--commit", squash, machine=machine) == [claude, codex]
        for options in ([], ["--file", "connections.py"], ["--branch", "fix/pool"]):
            assert listed(repository, *options, machine=machine) == [codex, claude]
        for session in (claude, codex):
            plan = machine.json("resume", session)["session"]
            assert plan["directory"] == str(repository.top)
    model.requests.clear()
    agents.turn("claude", "Go on", resume=claude, cwd=main.top)
    assert any("Time out" in request.text for request in model.requests)
