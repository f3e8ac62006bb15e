"""Give `run` and `hook` their help. `cly.cli.main` starts both before typer is imported."""

from typing import Annotated

import typer

from cly.cli.output import Reply


def run(
    profile: Annotated[str, typer.Argument(help="A profile, or a known agent.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Passed on as they are.")] = None,
) -> Reply:
    """Start an agent, and track it so that a snapshot or `cly recover` can bring it back.

    `cly PROFILE` does the same, unless a command has that name. Everything after the profile
    belongs to the agent.

    \b
    cly claude --model opus
    cly run work resume 019a3f
    """
    from cly.cli.starting import warn
    from cly.restore.agents.profiles import require_profile
    from cly.restore.launch.launcher import launch, profile_start

    start = profile_start(require_profile(profile), arguments or [], warn)
    return Reply(silent=True, exit_status=launch(start, warn))


def hook(
    agent: Annotated[str | None, typer.Argument(help="The agent that calls it.")] = None,
) -> Reply:
    """Record that a session starts or ends. Agents call this; `cly install` tells them to.

    It reads the agent's JSON on standard input, prints nothing, and always succeeds.

    \b
    cly hook claude
    """
    from cly.restore.runs.hook import run_hook

    run_hook(agent)
    return Reply()
