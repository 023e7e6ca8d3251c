"""One HTML file that holds a study's results, and the dashboard's own code to draw them."""

import re
from graphlib import TopologicalSorter
from typing import Any

import orjson

from service.web.assets import PLOTLY, STATIC, policy, source_hash

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


def report_page(replies: dict[str, Any]) -> str:
    """`replies` are the API's, as static/report.js reads them."""
    style, plotly, script = (STATIC / "style.css").read_text("utf-8"), PLOTLY.read_text("utf-8"), _bundled("report.js")
    data = orjson.dumps(replies).decode().replace("<", "\\u003c")  # so that no text can end the element
    allowed = policy(f"{source_hash(plotly)} {source_hash(script)}", source_hash(style), img_src="data:")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{allowed}">
<title>emulant</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<main><noscript>This report needs JavaScript.</noscript></main>
<script id="replies" type="application/json">{data}</script>
<script>{plotly}</script>
<script type="module">{script}</script>
</html>
"""


def _bundled(entry: str) -> str:
    """The modules as one, each after those that it imports. No two may define the same name."""
    texts = {path.name: path.read_text("utf-8") for path in STATIC.glob("*.js")}
    needed, imports = [entry], {}
    for name in needed:
        imports[name] = _IMPORT.findall(texts[name])
        needed += [other for other in imports[name] if other not in needed]
    return "\n".join(_IMPORT.sub("", texts[name]) for name in TopologicalSorter(imports).static_order())
