"""One JSON object a line, on standard error, with no secret in it."""

import logging
import re

from pythonjsonlogger.orjson import OrjsonFormatter

_SECRETS = re.compile(r"(?<=emu_)[0-9a-f]{16,}|(?<=password=)[^\s&\"\\]+|(?<=://)[^/\s\"]*:[^\s\"]*(?=@)")
"""Tokens, and the passwords in URLs. Nothing logs them on purpose; a library's error message might."""


class _Redacting(OrjsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return _SECRETS.sub("***", super().format(record))


def configure_logs(level: str) -> None:
    """`level` is for emulant's own records. Those of libraries start at warning."""
    handler = logging.StreamHandler()
    renamed = {"levelname": "level", "name": "logger"}
    handler.setFormatter(_Redacting("%(levelname)s %(name)s %(message)s", rename_fields=renamed, timestamp="time"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("emulant", "service", "worker"):
        logging.getLogger(package).setLevel(level.upper())
