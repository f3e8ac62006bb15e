"""What cannot be tried here on GitHub and GitLab: their messages, and where they are on the web."""

import pytest

from cly.store.remotes.git.exposure import web_address
from cly.store.remotes.git.failures import explain
from tests.rig.programs import require

DECLINED = "\n!\tabc:refs/heads/main\t[remote rejected] (pre-receive hook declined)"
HUNG_UP = "\nfatal: Could not read from remote repository."


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("remote: error: GH006: Protected branch update failed" + DECLINED, "branch-protected"),
        ("remote: GitLab: You are not allowed to force push code" + DECLINED, "branch-protected"),
        ("remote: error: File a exceeds GitHub's file size limit" + DECLINED, "push-too-large"),
        ("remote: fatal: pack exceeds maximum allowed size" + HUNG_UP, "push-too-large"),
        ("error: RPC failed; HTTP 413 curl 22", "push-too-large"),
        ("remote: - Push cannot contain secrets" + DECLINED, "push-rejected"),
        ("ERROR: Repository not found." + HUNG_UP, "store-not-found"),
        ("ERROR: Permission to me/a.git denied to you." + HUNG_UP, "store-denied"),
        ("fatal: unable to access 'https://hunter2@h/too large': Empty reply", "store-unreachable"),
    ],
)
def test_a_hosts_words_decide_the_code(said, code):
    error = explain("the host", said)
    assert error.code == code and error.hint and "hunter2" not in error.message


@pytest.mark.parametrize(
    ("url", "web"),
    [
        ("git@example.com:me/a.git", "https://example.com/me/a.git"),
        ("work:me/a.git", "https://github.com/me/a.git"),
        ("ssh://git@example.com:2222/me/a.git", "https://example.com/me/a.git"),
        ("https://me:token@example.com/a.git", "https://example.com/a.git"),
        ("me@example.com:a.git", ""),
        ("/srv/a.git", ""),
    ],
)
def test_where_a_stranger_would_look(url, web, home, monkeypatch):
    config = home.write("ssh_config", "Host work\nHostName ssh.github.com\nUser git\n")
    monkeypatch.setenv("GIT_SSH_COMMAND", f"{require('ssh')} -F {config}")
    assert web_address(url) == web
