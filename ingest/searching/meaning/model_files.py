"""Find a model's two files, in a folder or on the Hugging Face Hub."""

import hashlib
import os
import re
from contextlib import suppress
from importlib.util import find_spec

from msgspec import Struct

from cly.ingest.searching.meaning.settings import SearchSettings
from cly.store.config.locations import config_path
from cly.store.errors import ClyError, ExtraMissing

_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


class ModelUnavailable(ClyError):
    code = "model-unavailable"


class ModelFiles(Struct, frozen=True):
    network: str
    tokenizer: str

    def stamp(self) -> str:
        """Return a text that changes when a file does, without reading them."""
        found = (os.stat(path) for path in (self.network, self.tokenizer))
        return " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in found)

    def digest(self) -> str:
        digests = []
        for path in (self.network, self.tokenizer):
            with open(path, "rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return " ".join(digests)


def require_extra() -> None:
    if not all(map(find_spec, _PACKAGES)):
        raise ExtraMissing("Search by meaning", "meaning")


def locate(settings: SearchSettings) -> ModelFiles:
    """Return the model's files, downloading them if they are on the hub and not yet here."""
    networks = (settings.model_file,) if settings.model_file else _NETWORKS
    folder = os.path.join(os.path.dirname(config_path()), os.path.expanduser(settings.model))
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", settings.model) and not os.path.isdir(folder):
        name = settings.model
        return ModelFiles(_from_hub(name, networks), _from_hub(name, (_TOKENIZER,)))
    return ModelFiles(_in_folder(folder, networks), _in_folder(folder, (_TOKENIZER,)))


def _in_folder(folder: str, names: tuple[str, ...]) -> str:
    for name in names:
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    hint = "Correct `model` or `model_file` in the config file's [search] table."
    raise ModelUnavailable(f"{folder} has no {' or '.join(names)}.", hint=hint)


def _from_hub(model: str, names: tuple[str, ...]) -> str:
    """Return the first of these files. One that is here is kept, so that the vectors stay valid."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    cause = f"it has no {' or '.join(names)}"
    try:
        for name in names:
            if isinstance(path := try_to_load_from_cache(model, name), str):
                return path
        for name in names:
            with suppress(RemoteEntryNotFoundError):
                return str(hf_hub_download(model, name))
    except Exception as error:  # The hub's client has no common class for its failures.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
    hint = "Check the network, and `model` in the config file's [search] table."
    raise ModelUnavailable(f"The model {model} cannot be downloaded: {cause}.", hint=hint)
