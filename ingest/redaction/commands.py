"""Define rules for passwords on command lines, where a flag's meaning depends on its program."""

import re

from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import CONSTANT, is_example

# The words of one command, which may go on after a backslash at the end of a line.
_WORDS = r"(?:[^\n|;&`]|\\\r?\n)*?"
_VALUE = (
    r"""("[^"\n\\]{4,}"|'(?:[^'\n\\]|\\+[^'\n\\n]){4,}'"""
    r"""|[^\s"'`\\|;&<>()\x00\x1b-][^\s"'`\\|;&\x00\x1b]{3,})"""
)
# `docker run --name mysql -p3306:3306` and `find /var/lib/mysql -print` name the program too.
_OTHER_MEANING = re.compile(
    rb"[\d.:]+:\d+(?:/\w+)?|rint[0f]?|rune|erm|ath|thread|\$\w+"
    rb"|(?i:(?:password|(?:option|flag|argument|parameter)s?)[.,:\]]*)"
)

_SQL = "(?:IDENTIFIED BY|_password BY|(?:WITH|LOGIN|ENCRYPTED) PASSWORD) "

# A program, as far as it tells what the flag means, and the flag.
_FLAGS = (
    ("(?:mysql|mariadb)", r"[a-z_-]*(?:\.exe)?", "-p"),
    ("mongo", "(?:sh|dump|restore|import|export)", "-p +"),
    ("redis-cli", "", "-a +"),
    ("sqlcmd", "", "-P *"),
    ("ldap", "(?:search|add|modify|delete|whoami)", "-w +"),
    ("(?:docker|podman|registry|az|oc) login", "", "-p +"),
)


def _argument(text: bytes, match: Match) -> Place | None:
    start, end = match.span(1)
    if text[start] in b"\"'":
        start, end = start + 1, end - 1
    elif text[end - 1] == ord(")") and b"(" not in match.group(1):
        end -= 1
    value = text[start:end]
    is_harmless = is_example(value) or CONSTANT.fullmatch(value) or _OTHER_MEANING.fullmatch(value)
    return None if is_harmless else (start, end)


def _rule(before_value: str, trigger: str) -> Rule:
    return Rule("command-password", before_value + _VALUE, (trigger,), _argument)


COMMAND_RULES = (
    *(_rule(rf"\b{name}{rest}(?: {_WORDS})? {flag}", name) for name, rest, flag in _FLAGS),
    _rule("sshpass(?: -v)? +-p *", "sshpass "),
    _rule(" -(?:pass|passin|passout|password) pass:", "-pass[a-z]* pass:"),  # openssl
    _rule(" -(?:src|dest)?(?:store|key)pass +", "(?:store|key)pass "),  # keytool
    Rule("command-password", _SQL + r"('[^'\n\\]{4,}')", (_SQL + "'",), _argument),
    # Even a plain word is a password here, unlike in "the --password option".
    _rule("--password=", "--password"),
    _rule(rf" (?:-u|--user|--username)[ =]\S+(?: {_WORDS})? --password +", "--password"),
)
