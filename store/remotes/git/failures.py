"""Tell from git's messages why a host refused, in the words of git, GitHub, GitLab and Gitea."""

import re

from cly.store.errors import ClyError
from cly.store.remotes.errors import StoreDenied, StoreFailed, StoreMissing, StoreUnreachable
from cly.store.system.text import well_formed


class HostKeyUnknown(StoreDenied):
    code = "host-key-unknown"


class BranchProtected(StoreDenied):
    code = "branch-protected"


class PushRejected(StoreFailed):
    code = "push-rejected"


class PushTooLarge(StoreFailed):
    code = "push-too-large"


class HostDamaged(StoreFailed):
    code = "remote-damaged"


class DiskFull(StoreFailed):
    code = "disk-full"


# The first row that fits decides: the kind, what git says, what that means, and the next step.
_CAUSES: tuple[tuple[type[ClyError], str, str, str], ...] = (
    (
        HostKeyUnknown,
        r"host key verification failed|host key is not cached",
        "has an SSH host key that is unknown or has changed",
        "Connect once with `ssh`, and compare the fingerprint with the one the host publishes.",
    ),
    (
        DiskFull,
        r"no space left on device",
        "could not be used, because a disk is full",
        "Free some space here or there, and run the command again.",
    ),
    (
        PushTooLarge,
        r"exceeds? .*(size|limit)|(size|storage) limit|too large|(http|error:) 413|over quota",
        "refused a push for its size",
        "Raise the host's limit, or use a bucket. If it names a file, `cly erase` that session.",
    ),
    (
        BranchProtected,
        r"protected branch|branch .*is protected|force[- ]push|denying non-fast-forward"
        r"|through a pull request",
        "protects the branch",
        "In the host's settings, allow pushes to it, and force pushes for an erasure.",
    ),
    (
        StoreDenied,
        r"authentication fail|could not read (username|password)|permission.* denied"
        r"|access denied|(http|error:) 40[13]|not allowed to push|insufficient permission"
        r"|unable to create temporary object|dubious ownership",
        "denied access",
        "cly uses git's own SSH keys and credential helpers. Check them with `git ls-remote URL`.",
    ),
    (
        PushRejected,
        r"\[remote rejected\](?!.*unpacker error)",
        "rejected the push",
        "Change that rule of the host, or use another repository. Nothing is lost here.",
    ),
    (
        StoreMissing,
        r"does not appear to be a git repo|repository.* not found|could not be found"
        r"|(http|error:) 404|cannot find repository|not a git repository",
        "is no git repository that you can see",
        "Create an empty, private one there. For a folder on a server, write sftp://HOST/PATH.",
    ),
    (
        HostDamaged,
        r"remote: .*(corrupt|bad (tree )?object|unable to read)|repository corruption"
        r"|did not send all necessary objects",
        "is damaged",
        "Create the repository anew, and run `cly sync` on every device.",
    ),
    (
        StoreFailed,
        r"certificate (problem|verif)|is not a git command|transport .* not allowed",
        "cannot be used",
        "Check the address with `git ls-remote URL`.",
    ),
    (
        StoreUnreachable,
        r"connect|resolve|timed out|hung up|early eof|broken pipe|rpc failed|unable to access"
        r"|could not read from remote|unpacker error",
        "cannot be reached",
        "Check the address and the network, then run the command again.",
    ),
)
_PROGRESS = re.compile(r"(remote: )?(\w+ (objects|deltas):|Total \d|Delta compression|To |Done$)")


def explain(url: str, messages: str) -> ClyError:
    """Return the error for a git command that failed with these messages."""
    # A rule in git's config may have put a token into the URL.
    messages = re.sub(r"://[^/\s]*@", "://", well_formed(messages))
    lines = [" ".join(line.split()) for line in messages.splitlines()]
    lines = [line for line in lines if line not in ("", "remote:") and not _PROGRESS.match(line)]
    # A repository's name may be any word.
    unnamed = [re.sub(r"(?<!\w)'[^']*'|\S+://\S+", "''", line) for line in lines]
    for kind, pattern, meaning, hint in _CAUSES:
        for line, words in zip(lines, unnamed, strict=True):
            if re.search(pattern, words, re.IGNORECASE):
                said = [each for each in lines if each.startswith("remote:") and each != line]
                return kind(f"{url} {meaning}: {_sentence([*said[:6], line])}", hint=hint)
    hint = "Check the address with `git ls-remote URL`."
    return StoreFailed(f"{url} refused a request: {_sentence(lines[-6:])}", hint=hint)


def _sentence(lines: list[str]) -> str:
    bare = (re.sub(r"^(remote: |fatal: |error: |! \S+ )+", "", line) for line in lines)
    return " ".join(bare)[:600].rstrip(". ") + "."
