"""Reads a file that a user wrote."""

from pathlib import Path

from emulant.errors import SetupError


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
