"""One module for each sample, named as its folder.

A recipe has KEEP, the globs under the home that belong in the sample, and `record(studio)`, which
drives the agent and returns the sessions that a capture must find. PACKAGES names an installer and
what it installs for `tests.drift`. EXTRA names the program, if it is none of the pinned ones.
"""

import argparse
import importlib
import pkgutil


def named_on_command_line(command, description):
    """Return the recipes that the arguments name, or all of them, by name."""
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    parser = argparse.ArgumentParser(command, description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no recipe for {', '.join(sorted(unknown))}")
    return {name: importlib.import_module(f"{__name__}.{name}") for name in names}
