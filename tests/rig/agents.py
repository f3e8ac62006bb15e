"""The real agent CLIs, run in a throwaway home against the loopback model."""

import contextlib
import json
import re
from dataclasses import dataclass

import psutil

from tests.rig import agent_settings
from tests.rig.processes import kill_family
from tests.rig.programs import require


@dataclass(frozen=True)
class Headless:
    """How to run one turn, and where its output names the session."""

    command: str
    resume: str
    before_prompt: str
    id_key: str


HEADLESS = {
    "claude": Headless("--allowedTools Bash --output-format json", "--resume", "-p", "session_id"),
    "codex": Headless(
        "exec --json --skip-git-repo-check --sandbox danger-full-access",
        "resume",
        "--",
        "thread_id",
    ),
    "gemini": Headless("--yolo --output-format json", "--resume", "-p", "session_id"),
    "qwen": Headless("--yolo --output-format json", "--resume", "-p", "session_id"),
    "opencode": Headless("run --format json", "--session", "--", "sessionID"),
    "copilot": Headless("--allow-all-tools --output-format json", "--resume", "-p", "sessionId"),
    "pi": Headless("--mode json", "--session", "-p", "id"),
    "kimi": Headless("--output-format stream-json", "--session", "-p", "session_id"),
}


class Agents:
    """Changes `home.env`, so whatever else runs in that home finds the same agents and model."""

    def __init__(self, home, model, *names):
        self.home, self.model = home, model
        home.provide("node", *(names or HEADLESS))
        home.env |= agent_settings.variables(model.url)
        (home / ".claude").mkdir(exist_ok=True)
        for name, text in agent_settings.files(model.url).items():
            if not (home / name).exists():
                home.write(name, text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in self.codex_daemons():
            kill_family(daemon)

    def codex_daemons(self):
        """Those that Codex started for this home; they outlive their first client."""
        found = []
        for record in self.home.path.glob(".codex*/app-server-daemon/*.pid"):
            with contextlib.suppress(psutil.Error, OSError, ValueError):
                process = psutil.Process(json.loads(record.read_bytes())["pid"])
                if process.exe().startswith(str(self.home.path)):
                    found.append(process)
        return found

    def trust(self, directory):
        """Make the directory (relative to the home, or absolute) open with no first-run dialog."""
        directory = self.home / directory
        directory.mkdir(parents=True, exist_ok=True)
        claude = json.loads((self.home / ".claude.json").read_bytes())
        project = claude.setdefault("projects", {}).setdefault(str(directory), {})
        if not project.get("hasTrustDialogAccepted"):
            project["hasTrustDialogAccepted"] = True
            self.home.write(".claude.json", json.dumps(claude))
        codex = (self.home / ".codex/config.toml").read_text()
        table = f"[projects.{json.dumps(str(directory), ensure_ascii=False)}]"
        if table not in codex:
            self.home.write(".codex/config.toml", f'{codex}{table}\ntrust_level = "trusted"\n')
        return directory

    def run(self, agent, *arguments, cwd="code/api", status=0, **options):
        result = self.home.run(require(agent), *arguments, cwd=self.trust(cwd), **options)
        assert status in (None, result.status), f"exit {result.status}\n{result.out}{result.err}"
        return result

    def turn(self, agent, prompt, *flags, resume=None, **options):
        """Run one headless turn, with the shell tool allowed, and return the session's id."""
        how = HEADLESS[agent]
        words = [*how.command.split(), *([how.resume, resume] if resume else []), *flags]
        result = self.run(agent, *words, how.before_prompt, prompt, **options)
        named = re.search(rf'"{how.id_key}":\s*"([^"]+)"', result.out)
        assert named, f"{agent} named no session\n{result.out}{result.err}"
        return named[1]
