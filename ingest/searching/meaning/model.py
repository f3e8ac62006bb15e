"""Turn text into a vector with a sentence-embedding model in ONNX form."""

from functools import lru_cache
from typing import Any

from cly.ingest.searching.meaning.model_files import ModelFiles, ModelUnavailable
from cly.store.system.text import well_formed

# A message's start says what it is about. Embedding more of it costs time and ranked no better.
PASSAGE_LETTERS = 1000
_MOST_TOKENS = 256
_FATAL_ONLY = 4


class Model:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
            providers = ["CPUExecutionProvider"]
            self._network = onnxruntime.InferenceSession(files.network, options, providers)
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # onnxruntime has no common class for its failures.
            raise self._unusable(error) from None

    def embed(self, text: str) -> Any:
        """Return the mean of the tokens' vectors, at length 1.

        Texts go in one at a time: in a batch, a quantized model's result depends on the others.
        """
        import numpy

        try:
            encoded = self._tokenizer.encode(well_formed(text.strip()[:PASSAGE_LETTERS]))
            ids = numpy.array([encoded.ids], dtype=numpy.int64)
            known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            inputs = {each.name: known[each.name] for each in self._network.get_inputs()}
            output = self._network.run(None, inputs)[0]
            vector = output.reshape(-1, output.shape[-1]).mean(axis=0, dtype=numpy.float32)
            if not 0 < (length := numpy.linalg.norm(vector)) < numpy.inf:
                raise ValueError("it gives no vector")
        except Exception as error:
            raise self._unusable(error) from None
        return vector / length

    def _unusable(self, error: Exception) -> ModelUnavailable:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return ModelUnavailable(
            f"The model {self._files.network} cannot be used: {cause}.",
            hint="Replace its folder, or delete it if cly downloaded it, and run `cly embed`.",
        )


@lru_cache(1)
def loaded(files: ModelFiles, stamp: str) -> Model:
    """Return the model, which a server loads again only when the files' stamp changes."""
    return Model(files)
