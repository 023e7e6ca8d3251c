"""The route that shows an input law before a study uses it."""

from typing import Annotated

from fastapi import Body

from core.inputs.marginals import AnyMarginal
from core.inputs.outline import outline
from service.api import routing
from service.schemas.studies import InputSummary, LawPreview

router = routing.router("/v1/laws", "Studies")


@router.post("/preview")
def preview_law(law: Annotated[AnyMarginal, Body()]) -> LawPreview:
    """The density and the moments of one input, given as in a study. Nothing is stored."""
    x, density, discrete = outline(law)
    summary = InputSummary(**law.summary._asdict())
    return LawPreview(x=x.tolist(), density=density.tolist(), discrete=discrete, summary=summary)
