"""The base of all typed settings."""

import pydantic


class Settings(pydantic.BaseModel):
    """An unknown key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
