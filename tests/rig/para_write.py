"""A real `para-write` program, with a remote, a mount of it, and faults that a test can choose."""

import shutil

SCRIPT = r"""#!/bin/bash
here=$(dirname "$0")
printf '%s\n' "$*" >> "$here/calls"
fault() { [[ " $FAULT " == *" $1 "* && $path == *"$FAULT_AT"* ]]; }
case $1 in
--capabilities)
    [[ -n $PREPARES ]] || { echo "usage: para-write SOURCE PATH" >&2; exit 2; }
    echo prepare-v1 ;;
--prepare)
    path=$3
    fault prepare && { echo "cannot prepare" >&2; exit 1; }
    { cat "$2"; echo "prepared $RANDOM$RANDOM for $path"; } > "$4" ;;
--check)
    path=$2
    fault check && { echo "the remote does not answer" >&2; exit 1; }
    fault approve || cmp -s "$here/remote/$path" "$3" ;;
*)
    path=$2
    fault refuse && { echo "quota exceeded" >&2; exit 1; }
    fault hang && { sleep 600 & echo $! > "$here/sleeper"; wait; }
    fault skip && exit 0
    fault tamper && echo tampered >> "$1"
    for side in remote mount; do
        [[ $side == mount ]] && fault lag && continue
        mkdir -p "$(dirname "$here/$side/$path")"
        if fault half; then head -c 30 "$1"; else cat "$1"; fi > "$here/$side/$path"
    done
    fault crash && kill -9 $PPID
    ! fault half ;;
esac
"""


class ParaWrite:
    def __init__(self, home):
        self.program = home.write("writer/para-write", SCRIPT)
        self.program.chmod(0o755)
        self.folder = self.program.parent
        self.remote, self.mount = self.folder / "remote", self.folder / "mount"
        self.remote.mkdir()
        self.mount.mkdir()
        self.options = ("--para-write", self.program, "--vault-root", self.mount)

    def calls(self):
        """The command lines since this was last asked."""
        log = self.folder / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def uploads(self):
        return [line.split(" ", 1)[1] for line in self.calls() if not line.startswith("--")]

    def put(self, path, text):
        for side in (self.remote, self.mount):
            (side / path).parent.mkdir(parents=True, exist_ok=True)
            (side / path).write_text(text)

    def sync(self):
        shutil.copytree(self.remote, self.mount, dirs_exist_ok=True)


def notes_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}
