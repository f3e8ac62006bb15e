"""Render pages that load nothing: exports, and what a browser without the token is shown."""

import base64
import hashlib
from collections.abc import Iterator

from markupsafe import Markup

from cly.publish.viewer.templating import STATIC, environment
from cly.store.system.controls import without_controls


def standalone_page(
    template: str, script: str = "", forms: str = "'none'", **values: object
) -> Iterator[bytes]:
    """Yield a page that holds its own style and script, under a policy that allows nothing else."""
    style = (STATIC / "reading.css").read_text("utf-8")
    policy = f"default-src 'none'; base-uri 'none'; form-action {forms}; img-src data:"
    policy += f"; style-src {_hash(style)}" + (f"; script-src {_hash(script)}" if script else "")
    values |= {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    for piece in environment().get_template(template).generate(values):
        yield without_controls(piece.encode(errors="replace"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
