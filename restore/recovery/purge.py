"""Erasing what crash recovery has recorded. The library is not part of that."""

import os
import shutil

from cly.restore.hooks.backups import backup_folder
from cly.restore.recovery.titles import cache_path
from cly.restore.runs.hook import failure_path
from cly.restore.runs.log import registry_path
from cly.store.config.locations import state_home


def purge(*, dry_run: bool) -> list[str]:
    """The files and folders removed."""
    others = [os.path.join(state_home(), name) for name in ("runs.late", "windows")]
    paths = [registry_path(), cache_path(), failure_path(), backup_folder(), *others]
    present = list(filter(os.path.lexists, paths))
    for path in () if dry_run else present:
        (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
    return present
