"""Keys, and age files."""

import io
import random

import pytest

from cly.store.remotes.encryption import Keys, new_key
from tests.store.remotes.test_storage import code_of


def test_encryption_tells_a_wrong_key_from_damage_and_from_a_full_disk(home):
    mine, other = (Keys(key_file=home.write(name, new_key())) for name in ("mine", "other"))
    text = random.Random(1).randbytes(200_000)
    sealed = mine.seal(text)
    assert mine.unseal(sealed, "it") == text
    assert other.unseal(Keys(mine.recipients + other.recipients).seal(text), "it") == text
    assert code_of(other.unseal, sealed, "it") == "wrong-key"
    for damaged in (sealed[:-1], sealed[:70_000], sealed[:30], b"", sealed[:-9] + bytes(9)):
        assert code_of(mine.unseal, damaged, "it") == "decryption-failed"

    class Full:
        def write(self, data):
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        mine.encrypt(io.BytesIO(text), Full())
    with pytest.raises(OSError, match="No space"):
        mine.decrypt(io.BytesIO(sealed), Full(), "it")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_may_be_saved_by_any_editor(home, encoding):
    key = new_key()
    saved = home.write("saved", key.decode().replace("\n", "\r\n").encode(encoding))
    assert Keys(key_file=saved).recipients == Keys(key_file=home.write("clean", key)).recipients
