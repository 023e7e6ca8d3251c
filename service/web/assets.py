"""Where the dashboard's files are, and the policy that they run under."""

import hashlib
import re
from base64 import b64encode
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def source_hash(text: str) -> str:
    """Allows one inline script or style."""
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def policy(scripts: str, styles: str, **more: str) -> str:
    """A Content-Security-Policy."""
    sources = {"default-src": "'none'", "script-src": scripts, "style-src": f"{styles} {_plotly_styles()}"}
    sources |= {"base-uri": "'none'", "form-action": "'none'"}
    sources |= {directive.replace("_", "-"): allowed for directive, allowed in more.items()}
    return "; ".join(f"{directive} {allowed}" for directive, allowed in sources.items())


@cache
def _plotly_styles() -> str:
    """Plotly adds an empty style element for its own rules, and a filled one for its maps."""
    sheets = re.findall(r'createElement\("style"\);[^`]{0,200}textContent=`([^`]*)`', PLOTLY.read_text("utf-8"))
    return " ".join(map(source_hash, ["", *sheets]))
