"""A scripted model on the loopback interface, for driving the real agent CLIs."""

from tests.rig.model.script import Request
from tests.rig.model.server import Model

__all__ = ["Model", "Request"]
