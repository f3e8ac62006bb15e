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
