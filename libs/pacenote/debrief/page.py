"""One HTML file that holds its own styles, scripts and data, and may load nothing else."""

import base64
import hashlib
import html
import json
from pathlib import Path
from string import Template
from typing import Any

ASSETS = Path(__file__).parent / "assets"
_STYLES = ("theme.css", "debrief.css")
_SCRIPTS = (
    *("dom.js", "terms.js", "chart.js", "map.js", "data.js"),
    *("advice.js", "compare.js", "tables.js", "driving.js", "main.js"),
)


def render(title: str, data: dict[str, Any]) -> str:
    style, script = (
        "\n".join((ASSETS / name).read_text("utf-8") for name in names)
        for names in (_STYLES, _SCRIPTS)
    )
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return Template((ASSETS / "page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # No text of the user's can close the element that holds it.
        data=text.replace("<", "\\u003c"),
    )


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
