"""Carry out `cly tag` and `cly rename`."""

from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply, warn
from cly.cli.refresh import refresh
from cly.cli.sessions import describe
from cly.cli.text import table
from cly.store.errors import UsageError
from cly.store.labelling import set_tags, set_title
from cly.store.library import Library
from cly.store.system.controls import plain_line
from cly.store.system.text import well_formed
from cly.store.tree.labels import tag_key

_TAG_LETTERS, _TITLE_LETTERS = 100, 300


def tag(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="A session. Without one, every tag is listed."),
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Letter case does not count.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take these tags off.")] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Tag a session, so that --tag finds it on every machine.

    \b
    cly tag 71e9 postgres incident
    cly tag 71e9 incident --remove
    cly tag
    """
    if remove and not tags:
        raise UsageError("--remove needs a session and a tag.", hint="cly tag ID NAME --remove")
    wanted = [_checked(each, "tag", _TAG_LETTERS) for each in tags or ()]
    with Library.open() as library:
        if name is None:
            return _every_tag(library)
        refresh(library, skip=no_refresh)
        entry = library.find(name)
        if remove:
            # A tag from before a redaction rule is stored as it was typed.
            own = set(map(tag_key, entry.tags))
            pairs = zip(tags or (), wanted, strict=True)
            wanted = [typed if tag_key(typed) in own else clean for typed, clean in pairs]
            for missing in (each for each in wanted if tag_key(each) not in own):
                warn(f"{entry.name} has no tag {missing!r}.")
        commit = set_tags(library, entry.session, wanted, removed=remove) if wanted else None
        entry = library.find(entry.name)
    line = f"{entry.name}: {', '.join(entry.tags) or 'no tags'}"
    return Reply({"session": describe(entry), "commit": commit}, [line])


def rename(
    name: options.SessionName,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TITLE...", help="The new title.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the agent's title.")] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Give a session a title of your own, which later captures keep.

    \b
    cly rename 71e9 "Pool timeouts under load"
    cly rename 71e9 --reset
    """
    if reset == bool(words):
        raise UsageError("Give either a title or --reset.", hint='cly rename ID "A new title"')
    title = _checked(" ".join(words), "title", _TITLE_LETTERS) if words else ""
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        entry = library.find(name)
        commit = set_title(library, entry.session, title)
        entry = library.find(entry.name)
    line = f"{entry.name}: {entry.session.title}"
    return Reply({"session": describe(entry), "commit": commit}, [line])


def _checked(text: str, what: str, letters: int) -> str:
    """Return the text redacted and on one line. Rules see it both as typed and as stored."""
    from cly.ingest.redaction import Redactor

    redactor, text = Redactor.configured(), well_formed(text)
    clean = redactor.text(plain_line(redactor.text(text)))
    if not 0 < len(clean) <= letters:
        problem = f"has {len(clean):,} characters" if clean else "is empty"
        raise UsageError(f"The {what} {problem}.", hint=f"Give 1 to {letters} characters.")
    if clean != plain_line(text):
        warn(f"The {what} held a secret, which was redacted.")
    return clean


def _every_tag(library: Library) -> Reply:
    counts = library.catalog.labels.tag_counts()
    rows = table(["tag", "sessions"], [[name, f"{count:,}"] for name, count in counts.items()])
    payload = {"tags": [{"name": name, "sessions": count} for name, count in counts.items()]}
    return Reply(payload, rows if counts else ["No tags. `cly tag ID NAME` adds one."])
