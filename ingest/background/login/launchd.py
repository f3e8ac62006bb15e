"""Write launchd agents on macOS. launchd loads every file in the folder at login."""

import os

from cly.ingest.background.login.service import FileOnly, Launch
from cly.store.config.locations import home


class Launchd(FileOnly):
    name = "launchd"
    platform = "darwin"

    def path(self, name: str) -> str:
        return os.path.join(home(), "Library", "LaunchAgents", f"cly.{name}.plist")

    def render(self, launch: Launch) -> bytes:
        import plistlib

        return plistlib.dumps(
            {
                "Label": f"cly.{launch.name}",
                "ProgramArguments": list(launch.command),
                "EnvironmentVariables": launch.environment,
                "RunAtLoad": True,
                "AbandonProcessGroup": True,
            }
        )

    def parse(self, content: bytes) -> Launch:
        import plistlib
        from xml.parsers.expat import ExpatError

        try:
            agent = plistlib.loads(content)
            return Launch("", "", tuple(agent["ProgramArguments"]), agent["EnvironmentVariables"])
        except (ExpatError, KeyError, TypeError) as error:
            raise ValueError(error) from None
