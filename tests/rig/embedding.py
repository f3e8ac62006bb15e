"""The small embedding model that tests use, downloaded once into `.tools`."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.rig.programs import ROOT

MODEL = "Xenova/all-MiniLM-L6-v2"

_OUTSIDE = dict(os.environ)  # Each test replaces the environment, which the download needs.
_DOWNLOAD = f"""
from cly.ingest.searching.meaning.model_files import locate
from cly.ingest.searching.meaning.settings import SearchSettings
print(locate(SearchSettings({MODEL!r})).tokenizer)
"""


def hub_cache():
    return model_folder().parents[2]


@cache
def model_folder():
    tools = (ROOT / ".tools").resolve()
    env = _OUTSIDE | {"HF_HOME": str(tools / "hub"), "CLY_CONFIG": str(tools / "no-config.toml")}
    return Path(
        subprocess.check_output([sys.executable, "-c", _DOWNLOAD], env=env, text=True)
    ).parent


def use_model(home, model):
    home.write(".config/cly/config.toml", f"[search]\nmodel = {json.dumps(str(model))}\n")
