def test_an_error_is_shown_at_its_own_store_only(home):
    home.configure('[stores]\nopencode = ["~/.local/share/opencode-work"]\n')
    (home / ".local/share/opencode").mkdir(parents=True)
    damaged = home.write(".local/share/opencode-work/opencode.db", "not a database" * 100)
    stores = home.json("document", "sources", "--agent", "opencode")["sources"]
    assert [[error["path"] for error in store["errors"]] for store in stores] == [
        [],
        [str(damaged)],
    ]
