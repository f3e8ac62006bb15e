"""Read prompts that are typed during a turn, which older versions record only as queue operations.

An `enqueue` alone proves nothing: scripts queue too, and a person may take a prompt back. It
counts once a `remove` shows that the running turn took it in, unless a record repeats it.
"""

import re

from msgspec import Struct, field

from cly.store.model import Message

_LONGEST = 100
_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")


class Queue(Struct):
    waiting: list[Message] = field(default_factory=list)
    taken: list[Message] = field(default_factory=list)  # A record may still repeat these.
    released: list[str] = field(default_factory=list)
    was_dequeued: bool = False

    def enqueue(self, prompt: Message) -> None:
        if prompt.content and not _COMMAND.match(prompt.content):  # A command awaits its own turn.
            self.waiting = [*self.waiting[-_LONGEST:], prompt]

    def remove(self, text: str | None, *, is_recorded: bool) -> None:
        """Take the prompt with this text, or else the oldest, into the running turn."""
        prompt = next((each for each in self.waiting if text in (None, each.content)), None)
        if prompt:
            self.waiting.remove(prompt)
            self.taken += [] if is_recorded else [prompt]

    def release(self) -> list[Message]:
        """Return the prompts that no record has repeated, now that the conversation goes on."""
        taken, self.taken = self.taken, []
        self.released = [*self.released[-_LONGEST:], *(prompt.content for prompt in taken)]
        return taken

    def note_attachment(self, text: str) -> bool:
        """Let the attachment stand for its queued prompt. Tell whether it is still to be said."""
        for prompts in (self.taken, self.waiting):
            if repeated := next((each for each in prompts if each.content == text), None):
                prompts.remove(repeated)
                return True
        if text in self.released:
            self.released.remove(text)
            return False
        return True

    def note_prompt(self, text: str) -> None:
        """Begin a turn. Unless its prompt came from the queue, the queue was empty."""
        self.taken = [each for each in self.taken if each.content != text]
        lines = f"\n{text}\n"
        others = [each for each in self.waiting if f"\n{each.content}\n" not in lines]
        self.waiting = others if self.was_dequeued else []
        self.released, self.was_dequeued = [], False
