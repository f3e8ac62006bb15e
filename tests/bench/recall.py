"""How often a search puts the right session first, on the public LoCoMo and BEAM sets."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from cly.ingest.searching.find import find
from cly.store.filters import Filter
from cly.store.library import Library
from tests.bench.question_sets import read_set
from tests.rig.devices import Device
from tests.rig.embedding import use_model

# The least percentages first and in five, by set and by whether a model is used.
TARGETS = {
    ("LoCoMo", False): (71, 91),
    ("BEAM", False): (36.1, 62.8),
    ("BEAM", True): (48, 0),
}
HITS = 20  # as `cly search` shows


def ranks(home, conversation, model):
    """Yield for each question the place of the first right session, from 0, or None."""
    sessions = [
        {
            "agent": "bench",
            "session_id": name,
            "started": "2024-01-01T00:00:00Z",
            "messages": [{"role": role, "content": text} for role, text in messages],
        }
        for name, messages in conversation.sessions.items()
    ]
    home.write("sessions.json", json.dumps(sessions))
    home.do("document", "import", home / "sessions.json")
    if model:
        use_model(home, model)
        home.do("embed")
    with mock.patch.dict(os.environ, home.env), Library.open() as library:
        for question, right in conversation.questions:
            results = find(library, question, Filter(), HITS)
            assert not results.notes, results.notes
            found = dict.fromkeys(hit.entry.session.session_id for hit in results.hits)
            yield next((place for place, name in enumerate(found) if name in right), None)


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.recall", description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="checkouts of LoCoMo or BEAM")
    parser.add_argument(
        "--model", type=Path, help="the folder of a model, to search by meaning too"
    )
    options = parser.parse_args()
    missed, model = False, options.model and options.model.resolve()
    for name, conversations in map(read_set, options.sets):
        places = []
        for conversation in conversations:
            with tempfile.TemporaryDirectory(prefix="cly-bench-") as scratch:
                places += ranks(Device(Path(scratch, "home")), conversation, model)
        first, five = (100 * sum(p in range(n) for p in places) / len(places) for n in (1, 5))
        targets = TARGETS.get((name, bool(model)), (0, 0))
        is_met = first >= targets[0] and five >= targets[1]
        verdict = "" if is_met else f"; missed {targets}"
        print(
            f"{name}, {len(places):,} questions: {first:.1f}% first, {five:.1f}% in five{verdict}"
        )
        missed |= not is_met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
