"""A URL is shown without its secrets."""

import pytest

from cly.store.remotes.address import Address


@pytest.mark.parametrize(
    ("url", "shown", "secret"),
    [
        ("sftp://me@host:22/a@b", "sftp://me@host:22/a@b", False),
        ("sftp://host:22/a@b/", "sftp://host:22/a@b", False),
        ("sftp://me:p/a@s?s@host/x", "sftp://me@host/x", True),
        ("S3://KEY:se/cret@bucket/x", "s3://bucket/x", True),
        ("https://token@host/x", "https://host/x", True),
        ("az://box/x?sig=secret", "az://box/x", True),
        ("file:///tmp/a%20b", "/tmp/a b", False),
    ],
)
def test_an_address_is_shown_without_credentials(url, shown, secret):
    assert (str(Address(url)), Address(url).has_credentials) == (shown, secret)


@pytest.mark.parametrize(
    ("typed", "kept", "for_git"),
    [
        ("git@host:me/history.git", "git@host:me/history.git", "git@host:me/history.git"),
        ("me@[::1]:history", "me@[::1]:history", "me@[::1]:history"),
        ("alias:me/history.git", "git+alias:me/history.git", "alias:me/history.git"),
        ("ssh://git@host:22/a.git/", "git+ssh://git@host:22/a.git", "ssh://git@host:22/a.git"),
        ("HTTPS://host/a.git", "git+https://host/a.git", "https://host/a.git"),
        ("git+https://host/a", "git+https://host/a", "https://host/a"),
        ("git+file:///a%20b", "git+file:///a b", "/a b"),
        ("ssh://host/folder", "ssh://host/folder", None),
        ("sftp://host/a.git", "sftp://host/a.git", None),
        ("s3://bucket/a.git", "s3://bucket/a.git", None),
        ("/absent/a.git", "/absent/a.git", None),
    ],
)
def test_a_git_repository_is_recognised_once(typed, kept, for_git):
    assert Address.recognised(typed).full == kept
    again = Address(kept)
    assert (again.full, again.git_url if again.is_git else None) == (kept, for_git)
