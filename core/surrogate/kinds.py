"""The kinds of surrogate that users can name."""

from typing import Annotated

from pydantic import Field

from core.bsvr.spec import BsvrSpec
from core.ensemble.spec import AutoSurrogate
from core.pce.spec import PceSpec

AnySurrogate = Annotated[AutoSurrogate | BsvrSpec | PceSpec, Field(discriminator="kind")]
