"""Make text safe to store."""


def well_formed(text: str) -> str:
    """Replace lone surrogates, which undecodable file names hold and JSON and SQLite refuse."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
