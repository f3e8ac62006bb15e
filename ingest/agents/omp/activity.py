"""Oh My Pi: calls, results and usage are recorded as pi records them."""

from cly.ingest.agents.pi.activity import PiExtractor

EXTRACTOR = PiExtractor()
