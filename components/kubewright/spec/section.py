"""A mapping of keys in the spec."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

SALVAGE = "salvage"
"""The validation context in which a bad or missing value becomes None, so that the rest can be checked.

A section is never None there, but any value in it may be, and so may an item of a list.
"""


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, serialize_by_alias=True)

    @classmethod
    def known_keys(cls) -> dict[str, FieldInfo]:
        return {str(field.alias): field for field in cls.model_fields.values()}

    @classmethod
    def meant_by(cls, unknown: str) -> str | None:
        """The key that this one probably misspells."""
        keys = {key.lower(): key for key in cls.known_keys()}
        return next((keys[close] for close in get_close_matches(unknown.lower(), keys, n=1)), None)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: Any, info: ValidationInfo) -> Any:
        keys, salvage = cls.known_keys(), info.context == SALVAGE
        try:
            data = cls._from_shorthand(data)
        except ValueError:
            if not salvage:
                raise
        if not isinstance(data, Mapping):
            return dict.fromkeys(keys) if salvage else {} if data in (None, "") else data
        given = {key: value for key, value in data.items() if value not in (None, "") or key not in keys}
        if not salvage:
            return given
        # The default of a misspelt key is not what the user wants, so nothing may be concluded from it.
        misspelt = {cls.meant_by(key) for key in given if isinstance(key, str) and key not in keys}
        unknown = {key: None for key, field in keys.items() if field.is_required() or key in misspelt}
        return unknown | {key: value for key, value in given.items() if key in keys}

    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        return data

    @field_validator("*", mode="wrap")
    @classmethod
    def _salvage(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if info.context != SALVAGE:
                raise
            bad = {found["loc"][0] for found in error.errors() if found["loc"]}
            if not (bad and isinstance(value, list)):
                return None
            return handler([item for place, item in enumerate(value) if place not in bad]) + [None] * len(bad)
