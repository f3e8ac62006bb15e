"""Find out whether anyone can read a repository over HTTP, without credentials."""

import os
import re
import shlex
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from cly.store.remotes.errors import StoreDenied, StoreMissing
from cly.store.remotes.git.failures import explain
from cly.store.remotes.git.program import Git

_ANSWER_SECONDS = 10
# What git needs to reach a host. Whatever else its config holds might identify the user.
_ROUTE = re.compile(r"http\.(proxy\w*|ssl(cainfo|capath|verify|backend|version)|curloptresolve) ")
_ROUTE_VARIABLES = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_NO_VERIFY")


def is_public(url: str) -> bool:
    """Ask the host as a stranger. An HTTP host that gives no clear answer raises its error."""
    git = Git(None)
    url = git.run("ls-remote", "--get-url", "--", url).out.strip() or url
    if not (web := web_address(url)):
        return False
    settings = git.run("config", "--get-urlmatch", "http", web).out.splitlines()
    stranger = Git(None, *(line.replace(" ", "=", 1) for line in settings if _ROUTE.match(line)))
    env = {k: v for k, v in os.environ.items() if k in _ROUTE_VARIABLES or k[:4] != "GIT_"}
    is_guess = not url.startswith(("http://", "https://"))
    with TemporaryDirectory() as empty:  # No config file, and no .netrc.
        env |= dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "USERPROFILE", "NETRC"], empty)
        env["GIT_CONFIG_NOSYSTEM"] = "1"
        try:
            done = stranger.run("ls-remote", "--", web, patience=_ANSWER_SECONDS, environment=env)
        except TimeoutError:
            if is_guess:
                return False
            raise
    if done.status and not is_guess:
        failure = explain(web, done.err)
        if not isinstance(failure, StoreDenied | StoreMissing):
            raise failure
    return not done.status


def web_address(url: str) -> str:
    """Return where a repository is on the web, without credentials, or "" if it has no such place.

    GitHub, GitLab and Gitea serve `git@HOST:PATH` at `https://HOST/PATH` too.
    """
    if url.startswith(("http://", "https://")):
        return re.sub(r"://[^/]*@", "://", url, count=1)
    if scp := None if "://" in url else re.fullmatch(r"([^/:]{2,}):(.*)", url):
        url = f"ssh://{scp[1]}/{scp[2].lstrip('/')}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if parts.scheme != "ssh" or not parts.hostname:
        return ""
    user, host = _resolved(parts.username or "", parts.hostname)
    host = re.sub(r"^(alt)?ssh\.(?=git(hub|lab)\.com$)", "", host)
    return f"https://{host}{parts.path}" if user == "git" else ""


def _resolved(user: str, host: str) -> tuple[str, str]:
    """Return the user and the host that an alias in the ssh config stands for."""
    git = Git(None)
    ssh = os.environ.get("GIT_SSH_COMMAND") or git.run("config", "core.sshCommand").out.strip()
    ssh = ssh or shlex.quote(os.environ.get("GIT_SSH", "ssh"))
    target = f"{user}@{host}" if user else host
    # As an alias, the command runs in the shell that git would run it in.
    resolver = Git(None, f"alias.resolve-host=!{ssh} -G --")
    try:
        lines = resolver.run("resolve-host", target, patience=_ANSWER_SECONDS).out.splitlines()
    except TimeoutError:
        lines = []
    options = {name: value for name, _, value in (line.partition(" ") for line in lines)}
    return options.get("user", user), options.get("hostname", host)
