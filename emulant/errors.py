"""What the client raises."""


class EmulantError(Exception):
    pass


class Unreachable(EmulantError):
    """The server did not answer, even after retries."""


class Refused(EmulantError):
    """The server answered with an error."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail

    def __str__(self) -> str:
        return self.detail


class StudyFailing(EmulantError):
    """So many runs failed in a row that the study gives no more until `Study.retry`."""


class SetupError(EmulantError):
    """A study file or its solver is wrong."""


class ResultWarning(UserWarning):
    """The server's advice on a result, such as a model too poor to trust."""
