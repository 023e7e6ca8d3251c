"""The client of an emulant server."""

from emulant.client import Client, Study
from emulant.errors import EmulantError, Refused, ResultWarning, StudyFailing, Unreachable
from emulant.values import Ask, Counts, Estimate, Moments, Prediction, Run

__all__ = [
    "Ask",
    "Client",
    "Counts",
    "EmulantError",
    "Estimate",
    "Moments",
    "Prediction",
    "Refused",
    "ResultWarning",
    "Run",
    "Study",
    "StudyFailing",
    "Unreachable",
]
