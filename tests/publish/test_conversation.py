import random

from cly.ingest.activity.calls import CallRow
from cly.publish.conversation import all_turns
from cly.store.model import Message


def test_each_call_is_shown_once_and_after_its_message():
    class Calls:
        def between(self, start, end, subagent):
            return [call for call in calls if start <= call.time < (end or "~")]

    rng = random.Random(2)
    for length in (1, 49, 50, 51, 100, 175):
        messages = [Message(str(n), "user", f"2{n:03}0", "") for n in range(length)]
        times = sorted(f"2{rng.randrange(length):03}{rng.randrange(2)}" for _ in range(200))
        calls = [CallRow("", time, *[None] * 12) for time in ["1", *times, ""]]
        turns = list(all_turns(messages, Calls()))
        assert [turn.message for turn in turns] == messages
        assert [call for turn in turns for call in turn.calls] == calls
        placed = [(turn.position, call.time) for turn in turns for call in turn.calls]
        assert all(position == int(time[1:4]) for position, time in placed[1:-1])
