"""The base of all typed settings."""

from typing import Any

import pydantic
from pydantic_core import InitErrorDetails, PydanticCustomError


class Settings(pydantic.BaseModel):
    """The options of a learner, a strategy or an experiment, as a frozen pydantic model.

    A subclass declares each option as a typed field with a default. An unknown key, a NaN or an
    infinity raises `pydantic.ValidationError`.

    Example:
        >>> class MySettings(Settings):
        ...     neighbours: pydantic.PositiveInt = 5
        >>> MySettings(neighbours=3).neighbours
        3
    """

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _list_known_keys(cls, given: Any, validate: pydantic.ValidatorFunctionWrapHandler) -> Any:
        """Reword the error for an unknown key. Only here is it known which class refused it."""
        try:
            return validate(given)
        except pydantic.ValidationError as error:
            own = [each for each in error.errors() if each["type"] == "extra_forbidden"]
            if not own:
                raise
            known = {"known": ", ".join(cls.model_fields) or "none"}
            unknown = PydanticCustomError("unknown_key", "unknown key. Known: {known}", known)
            details = [InitErrorDetails(type=unknown, loc=e["loc"], input=e["input"]) for e in own]
            raise pydantic.ValidationError.from_exception_data(error.title, details) from None


def explain(error: pydantic.ValidationError) -> str:
    """Describe a validation error: one line for each mistake, under its dotted key."""
    lines = (f"  {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return "\n".join(lines)
