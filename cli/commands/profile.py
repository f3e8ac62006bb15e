"""Carry out `profile list`, `show`, `set` and `remove`."""

import shlex
from typing import Annotated

import typer

from cly.cli.argument_checks import no_effect
from cly.cli.output import Reply
from cly.cli.text import Line, short_path, table
from cly.restore.agents.profiles import all_profiles, require_profile
from cly.restore.launch import profile_editing as editing
from cly.restore.launch.profile_editing import ProfileEdit, ProfileView
from cly.store.config.file import toml_path

Name = Annotated[str, typer.Argument(help="The profile's name.")]


def list_profiles() -> Reply:
    """List the profiles, and the known agents that need none.

    \b
    cly profile list
    """
    views = [editing.view(profile) for profile in all_profiles()]
    rows = [
        (
            view.name,
            view.kind,
            short_path(view.executable) if view.executable else f"{view.bin} (not found)",
            short_path(view.store),
            shlex.join(view.flags),
        )
        for view in views
    ]
    text = table(("PROFILE", "KIND", "EXECUTABLE", "STORE", "FLAGS"), rows)
    return Reply({"config": toml_path(), "profiles": views}, text)


def show(name: Name) -> Reply:
    """Show what a profile starts. Secrets in its environment are masked.

    \b
    cly profile show work
    """
    view = editing.view(require_profile(name))
    return Reply({"config": toml_path(), "profile": view}, _described(view))


def set_profile(
    name: Name,
    bin: Annotated[str | None, typer.Option(metavar="PATH", help="The executable.")] = None,
    kind: Annotated[str | None, typer.Option(metavar="AGENT", help="Which agent it is.")] = None,
    flags: Annotated[
        str | None, typer.Option(metavar="WORDS", help="The standing flags, quoted as for a shell.")
    ] = None,
    flag: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="The same, word by word. Repeatable.")
    ] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A variable. Repeatable.")
    ] = None,
    unset_env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a variable. Repeatable.")
    ] = None,
    store: Annotated[str | None, typer.Option(metavar="DIR", help="The agent's store.")] = None,
    directory: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="Always start it here.")
    ] = None,
) -> Reply:
    """Add a profile, or change the given parts of one. An empty value clears that part.

    \b
    cly profile set work --kind codex --store ~/.codex-work --flags "--search -m gpt-5"
    cly profile set claude --flags "--model opus"
    """
    for both in {pair.partition("=")[0] for pair in env or ()}.intersection(unset_env or ()):
        no_effect("--env", where=f"on {both}, which --unset-env removes")
    change = ProfileEdit(bin, kind, flags, flag or [], env or [], unset_env or [], store, directory)
    view = editing.view(editing.set_profile(name, change))
    return Reply({"config": toml_path(), "profile": view}, _described(view))


def remove(name: Name) -> Reply:
    """Remove a profile. Its store and its conversations stay.

    \b
    cly profile remove work
    """
    editing.remove_profile(name)
    return Reply({"config": toml_path(), "removed": name}, [f"Removed profile {name}."])


def _described(view: ProfileView) -> list[Line]:
    from cly.cli.table import RESERVED

    parts = [
        ("start with", f"cly {'run ' * (view.name in RESERVED)}{view.name}"),
        ("kind", view.kind),
        ("executable", view.executable or f"{view.bin} (not found)"),
        ("flags", shlex.join(view.flags)),
        ("store", view.store),
        ("directory", view.dir),
        *(("env", f"{name}={value}") for name, value in view.env.items()),
    ]
    return [f"{title:<11} {value}" for title, value in parts if value]
