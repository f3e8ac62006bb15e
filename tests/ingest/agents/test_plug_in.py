"""The reader in docs/readers.md, built, installed and found through its entry point."""

import re
import sys
import zipfile

import pytest

from tests.rig.programs import ROOT


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/readers.md").read_text(), re.S)[1]


@pytest.mark.slow
def test_the_documented_reader_works_once_installed(home):
    assert len(example("python").splitlines()) < 40
    home.write("package/cly_notebot.py", example("python"))
    home.write("package/pyproject.toml", example("toml"))
    built = home.run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "package")
    assert built.status == 0, built.out + built.err
    with zipfile.ZipFile(next(home.path.glob("package/dist/*.whl"))) as wheel:
        wheel.extractall(home / "site")  # all that installing does, for a wheel without scripts
    home.env["PYTHONPATH"] = str(home / "site")
    home.write(".notebot/chats/first.jsonl", example("json"))

    home.cly("document")
    assert home.prose("notebot:first") == [("user", "Hello"), ("assistant", "Hi.")]

    with (home / "site/cly_notebot.py").open("a") as module:
        module.write("NotebotReader.variable = 'NOTEBOT_CHATS'\n")
    code = "from cly.ingest.background.invocation import login_environment as e; print(e())"
    login = home.run(sys.executable, "-c", code, env={"NOTEBOT_CHATS": "chats"})
    assert f"'NOTEBOT_CHATS': {str(home / 'chats')!r}" in login.out

    home.write("site/cly_notebot.py", "raise RuntimeError('outdated')")
    home.add_sample("pi")
    [problem] = home.json("document", status=1)["problems"]
    assert (problem["code"], "outdated" in problem["cause"]) == ("reader-broken", True)
    assert {session["agent"] for session in home.sessions()} == {"notebot", "pi"}
