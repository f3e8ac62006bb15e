"""Extract OpenClaw's activity, which it records as pi does, with tools of its own."""

from cly.ingest.activity.values import Tools
from cly.ingest.agents.pi.activity import PiExtractor


class OpenClawExtractor(PiExtractor):
    tools = Tools(("exec", "bash"), ("edit", "write", "apply_patch"), pollers=("process",))


EXTRACTOR = OpenClawExtractor()
