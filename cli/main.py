"""The `cly` command. What must start fast is dispatched here, before typer is imported."""

import sys


def main() -> int:
    from cly.cli.app import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
