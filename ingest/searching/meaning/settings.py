"""Read the config file's [search] table."""

from cly.store.config.settings import Table, read_table


class SearchSettings(Table, frozen=True):
    model: str = ""  # OWNER/NAME on the Hugging Face Hub, or a folder
    model_file: str = ""  # the ONNX file in it; by default the first of the usual ones

    @classmethod
    def configured(cls) -> "SearchSettings":
        return read_table("search", cls)
