"""Annotations for constructors. The config layer checks each value against them."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1, lt=2**31)]
Length = Annotated[int, Meta(ge=2, lt=2**31)]
Natural = Annotated[int, Meta(ge=0, lt=2**62)]
Positive = Annotated[float, Meta(gt=0, le=1e300)]
NonNegative = Annotated[float, Meta(ge=0, le=1e300)]
Bias = Annotated[float, Meta(ge=1e-30, le=1e30)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]


@dataclass(frozen=True)
class ClassIn:
    """Marks an argument as a class, given by its name in `module` or by a dotted path."""

    module: str
