"""Oh My Pi: two turns. Needs @oh-my-pi/pi-coding-agent@18.2.3 and bun from npm."""

from tests.rig.agent_settings import MODEL

EXTRA = "omp"
PACKAGES = "npm @oh-my-pi/pi-coding-agent bun"
KEEP = [".omp/agent/sessions/*/*.jsonl"]

TURNS = {
    "How long may a caller wait?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say Up to thirty seconds.]]"
    ),
    "And after that?": "[[say It gets an error.]]",
}


def record(studio):
    home = studio.home
    home.write(".omp/agent/models.yml", (home / ".pi/agent/models.json").read_bytes())

    def turn(prompt, session):
        resume = ["--continue"] if session else []
        studio.run_extra(EXTRA, "--model", f"loopback/{MODEL}", *resume, "-p", prompt)
        return next(home.path.glob(KEEP[0])).stem.partition("_")[2]

    return [studio.converse("omp", TURNS, turn)]
