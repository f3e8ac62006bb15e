"""Decide which packs are to be merged next. It only lists a folder, since every writer asks."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

# A pack whose name begins like this has been through upkeep. All others are raw.
COMPACT = "compact-"
PACK_BYTES = 256 << 20

_RAW_STEP_BYTES = 32 << 20
_FEWEST_MERGED = 4
# An object counts as 1 KB more, for the memory that a merge needs. It has 28 bytes in the index.
_WEIGHT_OF_INDEX = 36


def is_raw(pack: Path | str) -> bool:
    return not os.path.basename(pack).startswith(COMPACT)


def weights(packs: Iterable[Path]) -> dict[Path, int]:
    """Return what each pack costs to merge, in bytes, the lightest first."""
    found = {}
    for pack in packs:
        with suppress(FileNotFoundError):
            index = pack.with_suffix(".idx").stat().st_size
            found[pack] = pack.stat().st_size + _WEIGHT_OF_INDEX * index
    return dict(sorted(found.items(), key=lambda each: each[1]))


def groups(weighed: Mapping[Path, int], most: int = PACK_BYTES) -> list[list[Path]]:
    """Divide packs into groups of up to `most` bytes. A heavier pack is a group by itself."""
    found: list[list[Path]] = []
    filled = 0
    for pack, weight in weighed.items():
        if not found or filled + weight > most:
            found.append([])
            filled = 0
        found[-1].append(pack)
        filled += weight
    return found


def next_step(packs: Iterable[Path]) -> list[Path]:
    """Return the packs that upkeep merges next: raw ones, and then compact ones of like size."""
    weighed = weights(packs)
    if raw := {pack: weight for pack, weight in weighed.items() if is_raw(pack)}:
        return groups(raw, _RAW_STEP_BYTES)[0]
    return of_like_size(weighed)


def of_like_size(weighed: Mapping[Path, int]) -> list[Path]:
    """Return the lightest packs, as far as none outweighs the rest of them together.

    A merge then at least doubles the pack that a byte lies in, so each is copied few times.
    """
    chosen, total = 0, 0
    for number, weight in enumerate(weighed.values(), 1):
        if total + weight > PACK_BYTES:
            break
        if number >= _FEWEST_MERGED and weight <= total:
            chosen = number
        total += weight
    return list(weighed)[:chosen]
