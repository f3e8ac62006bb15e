"""Short names for projects, no two of them alike."""

from collections import Counter
from collections.abc import Iterable

from cly.publish.viewer.templating import tilde


def short_names(folders: Iterable[str]) -> dict[str, str]:
    """Name each folder by as many of its last parts as set it apart from the others."""
    parts = {folder: tilde(folder).replace("\\", "/").rstrip("/").split("/") for folder in folders}
    endings = {
        folder: ["/".join(own[-length:]) for length in range(1, len(own) + 1)]
        for folder, own in parts.items()
    }
    uses = Counter(ending for own in endings.values() for ending in own)
    return {
        folder: next((ending for ending in own if ending and uses[ending] == 1), folder)
        for folder, own in endings.items()
    }
