"""Evaluates a UM-Bridge model once."""

import json
import os
import re
import sys
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

_PYTHON_SPELLINGS = {"nan": "NaN", "inf": "Infinity"}
"""The protocol's Python server writes its lists as Python does."""


def call(url: str, route: str, body: Any = None, timeout: "float | None" = 60) -> Any:
    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # no proxy can reach this machine's loopback
    content = None if body is None else json.dumps(body).encode()
    request = Request(f"{url}/{route}", content, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({} if local else None)).open(request, timeout=timeout) as reply:
        text = reply.read().decode()
    return json.loads(re.sub(r"(?<=[\[ ,-])(nan|inf)(?= *[\],])", lambda word: _PYTHON_SPELLINGS[word[0]], text))


def main(url: str) -> None:
    request = json.loads(Path("request.json").read_bytes())
    values = iter(json.loads(Path("inputs.json").read_bytes()).values())
    try:
        vectors = [list(islice(values, size)) for size in call(url, "InputSizes", request)["inputSizes"]]
        output = call(url, "Evaluate", request | {"input": vectors}, timeout=None)["output"]
    except HTTPError as error:
        sys.exit(f"the model answered {error.code}: {error.read().decode(errors='replace')}")
    except URLError as error:  # the point is not to blame
        print(f"no answer from {url}: {error.reason}", file=sys.stderr)
        sys.exit(os.EX_TEMPFAIL)
    Path("outputs.json").write_text(json.dumps(output))


if __name__ == "__main__":
    main(sys.argv[1])
