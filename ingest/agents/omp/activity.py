"""Extract Oh My Pi's activity, which it records as pi does."""

from cly.ingest.agents.pi.activity import PiExtractor

EXTRACTOR = PiExtractor()
