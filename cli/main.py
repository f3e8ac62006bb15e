"""Start the `cly` command. What must start fast is dispatched here, before typer is imported."""

import gc
import sys

from cly.cli.table import RESERVED

_HELP = ("-h", "--help", "--json")


def main() -> int:
    arguments = sys.argv[1:]
    word, *rest = arguments or ["-"]
    if word == "--" and rest:  # The command, even where a profile has its name.
        arguments = rest
    if word == "hook" and not any(option in rest for option in _HELP):
        from cly.restore.runs.hook import run_hook

        run_hook(rest[0] if rest else None)
        return 0
    is_run = word == "run" and bool(rest) and not rest[0].startswith("-")
    if is_run or not (word in RESERVED or word.startswith("-")):
        from cly.cli.starting import start

        if (status := start(word, rest)) is not None:
            return status
    from cly.cli.app import run

    status = run(arguments)
    gc.freeze()  # Python would otherwise search every object for cycles on its way out.
    return status


if __name__ == "__main__":
    sys.exit(main())
