"""The route that shows an input law before a study uses it."""

from pydantic import RootModel

from core.inputs.marginals import AnyMarginal
from core.inputs.outline import outline
from service.api import routing
from service.schemas.studies import InputSummary, LawPreview

router = routing.router("/v1/laws", "Studies")


class Law(RootModel[AnyMarginal]):
    """One input, as in a study."""


@router.post("/preview")
def preview_law(given: Law) -> LawPreview:
    """The density and the moments of one input, given as in a study. Nothing is stored."""
    x, density, discrete = outline(law := given.root)
    summary = InputSummary(**law.summary._asdict())
    return LawPreview(x=x.tolist(), density=density.tolist(), discrete=discrete, summary=summary)
