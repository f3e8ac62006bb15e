"""Decide which edit wrote each line of a text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from cly.ingest.activity.line_keys import GAP, bare_lines, key_of, length_of
from cly.ingest.attribution.edits import Edit, Edits, Evidence
from cly.ingest.attribution.weights import weight

_MOST_REPEATS = 20
_LIGHTEST_LONE_LINE = 12
_SHORTEST_PIECE = 3
_NEVER = "~"  # It sorts after every stored time.


class Line(NamedTuple):
    """This is a line, and the times by which it had been written. An uncommitted one has none."""

    text: str
    authored: str = _NEVER
    committed: str = _NEVER


class _Claim(NamedTuple):
    edit: Edit
    source: int  # the line's index among those of the edit
    weight: int  # of the run of lines that the edit and the text share here


class Matcher:
    """A matcher tries the edits that may have written a text, and keeps each line's best claim.

    An edit claims runs of lines in its own order. So a common line goes to an edit only together
    with telling ones. Blank lines take no part.
    """

    def __init__(self, lines: Sequence[Line], *, removed: bool = False) -> None:
        bare = bare_lines("\n".join(line.text for line in lines))
        self._numbers = [number for number, text in enumerate(bare) if text]
        self._bare = [bare[number] for number in self._numbers]
        self._lines = [lines[number] for number in self._numbers]
        self._keys = list(map(key_of, self._bare))
        self._weights = [weight(line.text) for line in self._lines]
        self._is_removed = removed
        self._claims: dict[int, list[_Claim]] = defaultdict(list)
        self._seeds: dict[int, list[int]] = defaultdict(list)
        for at, key in enumerate(self._keys):
            if self._weights[at] and len(self._seeds[key]) < _MOST_REPEATS:
                self._seeds[key].append(at)

    def find_in(self, edits: Edits, places: Collection[str], *others: Edits) -> None:
        """Try the edits of the file that has had these paths, and then those of other files."""
        sources = (edits, *others)
        own = [edit for source in sources for edit in source.of_file(places)]
        self._claim_runs(own)
        if own and (left := self._unclaimed()):
            self._claim_rewrapped(own, left)
        if not self._is_removed:
            self._claim_fragments(own)
        keys = {self._keys[at] for at in self._unclaimed() if self._weights[at]}
        if keys and not self._is_removed:
            self._claim_runs([edit for each in sources for edit in each.elsewhere(places, keys)])

    def authors(self) -> dict[int, list[Edit]]:
        """Return the edit behind each line that has one, by the line's index.

        A line has several where sessions hold copies of one call, as a fork and its parent do.
        """
        best = {at: self._best(at, claims) for at, claims in self._claims.items()}
        self._continue_past_later_edits(best)
        return {self._numbers[at]: [claim.edit for claim in best[at]] for at in sorted(best)}

    def side(self, edit: Edit) -> Sequence[int]:
        """Return those lines of an edit that the text is compared with."""
        return edit.removed if self._is_removed else edit.added

    def _unclaimed(self) -> list[int]:
        return [at for at, key in enumerate(self._keys) if key != GAP and at not in self._claims]

    def _claim_runs(self, edits: Sequence[Edit]) -> None:
        seeds = self._seeds.keys()
        for edit in edits:
            if not seeds.isdisjoint(self.side(edit)):
                self._claim(edit, self._runs(edit))

    def _runs(self, edit: Edit) -> Iterator[list[tuple[int, int]]]:
        """Yield each run with a telling line, as pairs of indexes in the text and the edit."""
        theirs, seen = self.side(edit), set[tuple[int, int]]()
        for source, key in enumerate(theirs):
            for at in self._seeds.get(key, ()):
                if (at, source) not in seen:
                    before = [*self._follow(theirs, at - 1, source - 1, -1)]
                    run = [*reversed(before), *self._follow(theirs, at, source, 1)]
                    seen.update(run)
                    is_all = GAP == _at(theirs, source - 1) == _at(theirs, source + 1)
                    if len(run) > 1 or is_all or self._weights[at] >= _LIGHTEST_LONE_LINE:
                        yield run

    def _follow(
        self, theirs: Sequence[int], at: int, source: int, step: int
    ) -> Iterator[tuple[int, int]]:
        """Yield the lines that agree from here on, passing over any single one that was changed."""
        misses = 0
        while misses < 2 and (key := _at(self._keys, at)) and (other := _at(theirs, source)):
            misses = 0 if key == other else misses + 1
            if not misses:
                yield at, source
            at, source = at + step, source + step

    def _claim(self, edit: Edit, runs: Iterable[list[tuple[int, int]]]) -> None:
        weighed = [(sum(self._weights[at] for at, _ in run), run) for run in runs]
        claims, heaviest = [], dict[int, int]()
        for total, run in sorted(weighed, reverse=True):
            for at, source in run if total >= edit.evidence else ():
                # A line that was written once does not account for a copy of it somewhere else.
                is_best = heaviest.setdefault(source, total) == total
                if is_best and edit.time <= self._lines[at].committed:
                    claims.append((at, _Claim(edit, source, total)))
        timely = [(at, claim) for at, claim in claims if edit.time <= self._lines[at].authored]
        # A rebase makes older commits look recent, and a whole file holds their lines too.
        for at, claim in timely if edit.is_whole and timely else claims:
            self._claims[at].append(claim)

    def _claim_rewrapped(self, edits: Sequence[Edit], left: list[int]) -> None:
        """Read the text as one string, and find an edit's lines in it by their lengths."""
        text, starts = b"".join(self._bare), [0, *accumulate(map(len, self._bare))]
        line_at = {offset: at for at, offset in enumerate(starts)}
        pieces = defaultdict(list)
        for edit in edits:
            for source, key in enumerate(self.side(edit)):
                pieces[key].append((edit, source))
        lengths = {length for length in map(length_of, pieces) if length >= _SHORTEST_PIECE}
        for first in left:
            start = starts[first]
            keys = [key_of(text[start : start + length]) for length in lengths]
            for key in (pieces.keys() & keys) - {self._keys[first]}:
                for edit, source in pieces[key][-_MOST_REPEATS:]:
                    theirs, end, last = self.side(edit), start + length_of(key), source
                    while end not in line_at and (piece := _at(theirs, last + 1)):
                        if key_of(text[end : end + length_of(piece)]) != piece:
                            break
                        end, last = end + length_of(piece), last + 1
                    lines = range(first, line_at.get(end, first))
                    if sum(self._weights[at] for at in lines) >= Evidence.SAME_FILE * 2:
                        self._claim(edit, [[(at, last) for at in lines]])

    def _claim_fragments(self, edits: Sequence[Edit]) -> None:
        """Give an edit the one line that holds its fragment, unless another has that very line."""
        claims = ((at, self._claims.get(at, ())) for at in range(len(self._keys)))
        left = [at for at, some in claims if all(claim.edit.is_whole for claim in some)]
        text = b"\n".join(self._bare[at] for at in left)
        for edit in edits:
            for fragment in edit.fragments:
                if text.count(fragment) == 1 and key_of(fragment) not in self._seeds:
                    at = left[text.count(b"\n", 0, text.index(fragment))]
                    if weight(fragment.decode(errors="replace")) >= edit.evidence:
                        self._claim(edit, [[(at, len(edit.added))]])

    def _best(self, at: int, claims: list[_Claim]) -> list[_Claim]:
        """Prefer an edit of this very file, then the longest agreement, then the latest."""
        first: dict[str, str] = {}
        for edit, _, _ in claims:
            first[edit.path] = min(edit.time, first.get(edit.path, _NEVER))

        def rank(claim: _Claim) -> tuple[int | str, ...]:
            edit = claim.edit
            is_same_file = edit.evidence <= Evidence.SAME_NAME
            is_repeated = edit.is_whole and first[edit.path] < edit.time
            is_timely = edit.time <= self._lines[at].authored
            return (
                is_same_file,
                bool(edit.path),
                not is_repeated,
                claim.weight,
                is_timely,
                edit.time,
            )

        best = max(map(rank, claims))
        return [claim for claim in claims if rank(claim) == best]

    def _continue_past_later_edits(self, best: dict[int, list[_Claim]]) -> None:
        """Give an edit its common lines that a later edit has cut off from its telling ones."""
        for start in sorted(best):
            edit, source, _ = best[start][0]
            theirs, source = self.side(edit), source + 1
            for at in range(start + 1, len(self._keys)) if _at(theirs, source) else ():
                later = best[at][0].edit if at in best else None
                if later and later.time <= edit.time:
                    break
                is_free = not later or (later.is_whole and later.path == edit.path)
                is_next = self._keys[at] == _at(theirs, source) != GAP
                if is_free and is_next and edit.time <= self._lines[at].committed:
                    best[at] = [claim._replace(source=source) for claim in best[start]]
                    source += 1
                elif not later:
                    break
                elif best[at - 1][0].edit is not later:
                    replaced = set(later.removed) - {GAP}
                    while _at(theirs, source) in replaced:
                        source += 1


def _at(keys: Sequence[int], index: int) -> int:
    return keys[index] if 0 <= index < len(keys) else GAP
