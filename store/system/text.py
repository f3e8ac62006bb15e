"""Make text safe to store, and put a number before its noun."""


def well_formed(text: str) -> str:
    """Replace lone surrogates, which undecodable file names hold and JSON and SQLite refuse."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
