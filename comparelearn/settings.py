"""The base of all typed settings."""

import pydantic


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


def explain(error: pydantic.ValidationError) -> str:
    """Describe a validation error: one line for each mistake, under its dotted key."""
    return "\n".join(
        f"  {'.'.join(map(str, each['loc']))}: "
        + ("unknown key" if each["type"] == "extra_forbidden" else each["msg"])
        for each in error.errors()
    )
