"""OpenClaw: calls, results and usage are recorded as pi records them, with its own tools."""

from cly.ingest.activity.values import Tools
from cly.ingest.agents.pi.activity import PiExtractor


class OpenClawExtractor(PiExtractor):
    tools = Tools(("exec", "bash"), ("edit", "write", "apply_patch"), pollers=("process",))


EXTRACTOR = OpenClawExtractor()
