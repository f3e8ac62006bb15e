"""Tell which agents have an extractor. Of the others, only messages are counted."""

from functools import cache
from importlib import import_module

from cly.ingest.activity.extractor import Extractor
from cly.ingest.agents.catalog import CATALOG, agents_that_can

AGENTS = agents_that_can("activity")


@cache
def extractor_for(agent: str) -> Extractor | None:
    if agent not in AGENTS:
        return None
    folder = CATALOG[agent].folder
    extractor: Extractor = import_module(f"cly.ingest.agents.{folder}.activity").EXTRACTOR
    return extractor
