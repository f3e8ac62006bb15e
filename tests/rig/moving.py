"""Two machines, and a folder that both reach. Import the fixture `store` into a conftest.py."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def store(tmp_path, home, other_home):
    folder = tmp_path / "shelf"
    for each in (home, other_home):
        each.env["CLY_STORE"] = str(folder)
    return folder


def save(home, *arguments):
    return home.json("save", *arguments)["ref"]


def restore(home, name, *options, status=0, **more):
    """Restore one session; its report, with the document's `code`."""
    document = home.json("restore", name, *options, status=status, **more)
    (session,) = document["sessions"]
    return session | {"code": document.get("code"), "path": Path(session["path"])}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fake_secret():
    return "ghp" + "_" + "a1B2c3D4e5F6" * 3
