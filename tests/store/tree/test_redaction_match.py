import pytest

from cly.store.model import Message
from cly.store.tree.redaction_match import differ_by_redaction


@pytest.mark.parametrize(
    ("redacted", "other", "expected"),
    [
        ("mysql -p[REDACTED:command-password] app", "mysql -phunter22 app", True),
        ("a=[REDACTED:cookie]; b=[REDACTED:jwt]", "a=x1; b=[REDACTED:jwt]", True),
        ("PASS='[REDACTED:assignment]'", "PASS='two words'", True),
        ("Key: [REDACTED:private-key].", "Key: one\ntwo.", True),
        ("[REDACTED:github-token]", "Another message altogether", False),
        ("mysql -p[REDACTED:command-password] app", "mysql -phunter22 shop", False),
        ("ab[REDACTED:jwt]bc", "abc", False),
        ("No marker", "No markers", False),
    ],
)
def test_a_marker_stands_for_a_secret_and_for_nothing_more(redacted, other, expected):
    first, second = (Message("", "user", None, text) for text in (redacted, other))
    assert differ_by_redaction(first, second) is differ_by_redaction(second, first) is expected
    assert not differ_by_redaction(first, Message("", "assistant", None, other))
