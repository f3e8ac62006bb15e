"""Make ids from what messages say, for those that came without the agent's own."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from cly.store.model import Message

# Sorts after any native id, so that of two sides the captured one is the main one.
PREFIX = "~"


def content_ids(messages: Iterable[Message]) -> Iterator[str]:
    """Yield an id for each message. Appending changes no earlier id, and repeats are counted."""
    seen = Counter[str]()
    for message in messages:
        said = f"{message.role}\n{message.content.strip()}".encode()
        digest = hashlib.sha256(said).hexdigest()[:16]
        seen[digest] += 1
        yield f"{PREFIX}{digest}.{seen[digest]}"
