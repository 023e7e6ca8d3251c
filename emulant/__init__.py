"""The client of an emulant server."""

from emulant.client import Client, Study
from emulant.errors import EmulantError, Refused, ResultWarning, StudyFailing, Unreachable
from emulant.values import Ask, Counts, Distribution, Estimate, Moments, Prediction, Run, Sobol

__all__ = [
    "Ask",
    "Client",
    "Counts",
    "Distribution",
    "EmulantError",
    "Estimate",
    "Moments",
    "Prediction",
    "Refused",
    "ResultWarning",
    "Run",
    "Sobol",
    "Study",
    "StudyFailing",
    "Unreachable",
]
