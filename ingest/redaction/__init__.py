"""Remove secrets from transcripts before anything is hashed, stored or shown."""

from cly.ingest.redaction.redactor import Redactor

__all__ = ["Redactor"]
