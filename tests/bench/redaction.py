"""Measure how many secrets redaction finds, how often it is wrong about code, and its speed.

The secrets are random, in the shapes of the rules and templates of gitleaks
(https://github.com/gitleaks/gitleaks, MIT). A missed target gives exit status 1.
"""

import argparse
import hashlib
import json
import random
import string
import sys
import time
from pathlib import Path

from cly.ingest.redaction import Redactor
from tests.bench.secret_samples import is_caught, random_match, read_rules, read_templates
from tests.bench.table import HEADER, Row
from tests.bench.workbench import MB

_SIGNS = "!#$%&()*+,-./:;<=>?@[]^_{|}~"
_ALPHABETS = [string.ascii_letters + extra for extra in ("", string.digits, string.digits + _SIGNS)]
_PASSWORD_PLACES = (
    "DB_PASSWORD=%s",
    "export PGPASSWORD='%s'",
    "password: %s",
    "password = %s",
    "password = '%s'",
    '"password": "%s"',
    "curl -u alice:'%s' localhost",
    "mysql -p'%s'",
)
_CODE = (".py", ".js", ".ts", ".go", ".md", ".yml", ".yaml", ".toml", ".sh")
_HOSTILE = (
    "password=",
    "token: a ",
    "curl -u ",
    "kind: Secret\n",
    "a_key = ",
    "sk-",
    "\\",
    "eyJa.",
)


def recall(gitleaks):
    rng = random.Random(1)
    bare, named = read_rules(gitleaks)
    used, wanted = read_templates(gitleaks)
    tokens = [random_match(rule, rng) for rule in bare.values() for _ in range(50)]
    yield _missed(f"Bare tokens of {len(bare)} rules", [(each, each) for each in tokens], 5)
    for remark, templates, target in (("", used, 3), (" that gitleaks has not yet", wanted, None)):
        samples = [sample for _ in range(3) for sample in _filled(named, templates, rng)]
        work = f"Values of {len(named)} rules in {len(templates)} templates{remark}"
        yield _missed(work, samples, target)
    passwords = [
        (place, "".join(rng.choices(alphabet, k=rng.randint(12, 24))))
        for place in _PASSWORD_PLACES
        for alphabet in _ALPHABETS
        for _ in range(200)
    ]
    yield _missed("Generated passwords", [(place % value, value) for place, value in passwords], 1)


def _filled(rules, templates, rng):
    for name, pattern in rules.items():
        issuer = name.partition("-")[0]
        for template in templates.values():
            value, text = random_match(pattern, rng), template.replace("{i}", issuer)
            yield text.replace("{I}", issuer.upper()).replace("{s}", value), value


def _missed(work, samples, target):
    missed = sum(not is_caught(Redactor(), text, value) for text, value in samples)
    return Row(work, round(100 * missed / len(samples), 1), target=target, unit="% missed")


def false_alarms(folder):
    counts, size = {}, 0
    for path in folder.rglob("*"):
        if path.suffix in _CODE and path.is_file():
            size += path.stat().st_size
            Redactor().plain(path.read_bytes(), counts)
    return Row(f"Redactions in {size / MB:.0f} MB of code", sum(counts.values()), unit="values")


def speed(folder):
    Redactor().prepare()
    ours = hashing = size = 0
    for path in folder.rglob("*.jsonl"):
        with path.open("rb") as file:
            while chunk := file.read(MB) + file.readline():
                size += len(chunk)
                ours += _seconds(Redactor().json, chunk, {})
                hashing += _seconds(hashlib.sha1, chunk)
    return Row(f"Redacting {size / MB:.0f} MB of transcripts", ours, "SHA-1", hashing)


def growth():
    """Return how the time grows on lines that are made of nothing but the starts of secrets."""
    lines = [[json.dumps([piece * times]).encode() for piece in _HOSTILE] for times in (2000, 8000)]
    short, long = (sum(_seconds(Redactor().json, line, {}) for line in each) for each in lines)
    return Row("Hostile lines four times as long", long, "the short ones", short, target=6)


def _seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.redaction", description=__doc__)
    parser.add_argument("gitleaks", type=Path, help="a checkout of gitleaks")
    parser.add_argument("--code", type=Path, help="a folder of source code")
    parser.add_argument("--transcripts", type=Path, help="a folder of agents' .jsonl files")
    options = parser.parse_args()
    rows = [*recall(options.gitleaks), growth()]
    rows += [false_alarms(options.code)] if options.code else []
    rows += [speed(options.transcripts)] if options.transcripts else []
    print(HEADER, *(row.markdown() for row in rows), sep="\n")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
