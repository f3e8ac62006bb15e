import random
import re

import pytest

from cly.ingest.background.invocation import login_environment
from cly.restore.agents.profiles import all_profiles, find_profile
from cly.store.errors import ConfigInvalid
from tests.rig.fuzz import rounds

EXIT = {"ACT": "sys.exit(0)"}
ROUNDS = rounds(300)
ORIGINAL = """# cly configuration
default=work
profile.work.bin=codex
profile.work.kind=codex
profile.work.flags=--search -m "big one"
profile.work.env=CODEX_HOME=$OTHER
profile.work.dir=none
"""


@pytest.mark.slow
def test_profile_gives_flags_environment_and_store(desk, home):
    settings = ["--kind", "codex", "--store", "~/other", "--env", "WHO=${USER_NAME}$$"]
    home.cly("profile", "set", "work", *settings, "--flags", "--search -m 'big one'")
    env = EXIT | {"USER_NAME": "al"}
    home.cly("work", "hi", env=env)
    home.cly("work", "hi", env=env | {"CLY_FLAGS": "--oss"})
    home.cly("work", "hi", env=env | {"CLY_FLAGS": ""})
    first, replaced, bare = desk.starts()
    assert first.arguments == ["--search", "-m", "big one", "hi"]
    assert (first.env["CODEX_HOME"], first.env["WHO"]) == (str(home / "other"), "al$")
    assert (replaced.arguments, bare.arguments) == (["--oss", "hi"], ["hi"])
    assert "needs the variable USER_NAME" in home.cly("work", status=1).err


def test_a_command_shadows_a_profile_and_run_reaches_it(desk, home):
    home.configure('[profiles.snapshot]\nbin = "codex"\n')
    assert home.json("snapshot", "status")["sessions"] == []
    home.cly("run", "snapshot", "status", env=EXIT)
    assert desk.starts()[0].arguments == ["status"]


@pytest.mark.slow
def test_edits_keep_the_rest_of_a_symlinked_file(home):
    before = '# mine\n[capture]\nprose_only = true # why not\n\n[profiles.a]\nbin = "x" # keep\n'
    real = home.write("dotfiles/cly.toml", before)
    real.chmod(0o640)
    (home / ".config/cly").mkdir(parents=True)
    (home / ".config/cly/config.toml").symlink_to(real)
    home.cly("profile", "set", "b.2", "--bin", "claude", "--env", "API_KEY=hunter2")
    shown = home.json("profile", "show", "b.2")["profile"]
    assert (shown["kind"], shown["env"]) == ("claude", {"API_KEY": "[REDACTED]"})
    home.cly("profile", "set", "b.2", "--flag=-x", "--unset-env", "API_KEY")
    assert (find_profile("b.2").flags, find_profile("b.2").env) == (("-x",), {})
    home.cly("profile", "remove", "b.2")
    assert real.read_text().rstrip() == before.rstrip()
    assert real.stat().st_mode & 0o777 == 0o640
    assert home.json("profile", "remove", "b.2", status=1)["code"] == "profile-not-found"


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [True, False])
def test_the_original_file_is_read_imported_and_left_alone(desk, home, chosen):
    path = home.write("old" if chosen else ".config/cly/config", ORIGINAL)
    home.env |= {"OTHER": str(home / "second")} | ({"CLY_CONFIG": str(path)} if chosen else {})
    home.cly("work", env=EXIT)
    assert desk.starts()[0].arguments == ["--search", "-m", "big one"]
    assert desk.starts()[0].env["CODEX_HOME"] == str(home / "second")

    def names():
        return [
            one["name"] for one in home.json("profile", "list")["profiles"] if one["configured"]
        ]

    home.cly("profile", "set", "new", "--kind", "claude")
    assert names() == ["work", "new"]
    home.cly("profile", "remove", "work")
    home.cly("profile", "remove", "new")
    assert names() == []
    assert path.read_text() == ORIGINAL


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("text", ["profile.a.flags=-m é\n", '[profiles.a]\nflags = ["-m", "é"]\n'])
def test_either_file_may_be_saved_as_windows_does(home, monkeypatch, text, encoding):
    path = home.write("config", text.replace("\n", "\r\n").encode(encoding))
    monkeypatch.setenv("CLY_CONFIG", str(path))
    assert find_profile("a").flags == ("-m", "é")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[profiles.a]\nbin = \n", "line 2"),
        ("[profiles.a]\nflags = [1]\n", r"\[profiles.a\]: `flags` must be a list"),
        ("[profiles.a]\nbinary = 'x'\n", "unknown key `binary`"),
        ("[profiles.a]\nkind = 'codex.'\n", "`kind` must be a plain name"),
        ("profiles = 3\n", "must be a table"),
        ("profile.a.bin=x\nwhat\n", "line 2: expected KEY=VALUE"),
    ],
)
def test_damage_is_reported_with_file_place_and_cause(home, monkeypatch, text, cause):
    monkeypatch.setenv("CLY_CONFIG", str(home.write("my-config", text)))
    with pytest.raises(ConfigInvalid, match=f"my-config.*{cause}"):
        find_profile("a")


def test_quotes_and_comments_in_the_original_file_are_no_part_of_a_value(home):
    lines = ['kind="Codex"  # the second', "bin='/my # tools/x'", "flags=-m\xa0a#b # why"]
    home.write(".config/cly/config", "".join(f"profile.a.{line}\n" for line in lines))
    assert find_profile("a")[1:4] == ("codex", "/my # tools/x", ("-m", "a#b"))


def test_fuzzed_files_give_profiles_or_a_clear_error(home, monkeypatch):
    monkeypatch.setenv("CLY_CONFIG", str(home / "config"))
    pieces = ["profile.", "[profiles.", "a", ".", "]", "bin", "env", "flags", "=", "\n", '"', "'"]
    pieces += ["\0", " ", "$", "#", "\nprofile.a.env=", "\nprofile.b.flags="]
    generator, outcomes = random.Random(1), set()
    for _ in range(ROUNDS):
        home.write("config", "".join(generator.choices(pieces, k=generator.randrange(9))))
        try:
            outcomes.add(all_profiles()[0].configured)
        except ConfigInvalid:
            outcomes.add(None)
    assert outcomes == {True, False, None}


def test_secret_flag_values_are_masked_whatever_their_shape(home):
    flags = "--api-key one --openai-api-key=two -c p.x.api_key=three -c auto_token_limit=9 -m big"
    shown = home.json("profile", "set", "work", "--kind", "pi", "--flags", flags)["profile"]
    assert " ".join(shown["flags"]) == re.sub("one|two|three", "[REDACTED]", flags)


def test_a_relative_folder_below_one_with_a_dollar_sign_is_kept(home):
    here = home.write("a$b/file", "").parent
    shown = home.json("profile", "set", "codex", "--store", "store", cwd=here)["profile"]
    assert shown["store"] == str(here / "store")


@pytest.mark.parametrize(
    ("agent", "table"),
    [
        ("qwen", 'kind = "qwen-code"\nstore = "~/accounts/w"'),
        ("qwen", 'bin = "/opt/bin/qwen.js"\nstore = "~/accounts/w"'),
        ("claude", 'kind = "claude"\nstore = "$ROOT/w"\nenv = { ROOT = "~/accounts" }'),
        ("codex", 'kind = "Codex"\nenv = { A = "~/accounts", K = "$UNSET", CODEX_HOME = "$A/w" }'),
    ],
)
def test_a_capture_reads_the_store_that_the_profile_launches_with(home, agent, table):
    home.add_sample(agent)
    (home / "accounts").mkdir()
    (home / f".{agent}").rename(home / "accounts/w")
    home.configure(f"[profiles.w]\n{table}\n")
    shown = home.json("profile", "show", "w", env={"UNSET": "key"})["profile"]
    assert (shown["kind"], shown["store"]) == (agent, str(home / "accounts/w"))
    assert {session["agent"] for session in home.json("document")["sessions"]} == {agent}


def test_a_login_job_gets_the_variables_of_a_profiles_store_and_no_others(home, monkeypatch):
    home.configure(
        '[profiles.a]\nkind = "claude"\nstore = "$DISK/a"\nenv = { TOKEN = "$SECRET" }\n'
        '[profiles.b]\nkind = "codex"\nenv = { ROOT = "${MOUNT}/b", CODEX_HOME = "$ROOT" }\n'
    )
    for name in ("DISK", "MOUNT", "SECRET"):
        monkeypatch.setenv(name, f"/{name}")
    carried = login_environment()
    assert (carried["DISK"], carried["MOUNT"]) == ("/DISK", "/MOUNT")
    assert "SECRET" not in carried
