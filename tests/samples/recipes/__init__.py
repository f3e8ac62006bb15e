"""One module for each sample, named as its folder.

A recipe has KEEP, the globs under the home that belong in the sample, and `record(studio)`, which
drives the agent and returns the sessions that a capture must find. PACKAGES names an installer and
what it installs for `tests.drift`. EXTRA names the program, if it is none of the pinned ones.
"""
