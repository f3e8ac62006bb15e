"""Define the tags by which a user withholds or allows a session.

Tags reach their other machines too.
"""

from cly.store.model import Entry
from cly.store.tree.labels import tag_key

WITHHELD, ALLOWED = "withheld", "shareable"


def has_tag(entry: Entry, name: str) -> bool:
    return name in map(tag_key, entry.tags)
