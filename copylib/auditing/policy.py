"""The limits that judge an audit, each with its source."""

import datetime
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from copylib.auditing.catalogue import CATALOGUE
from copylib.data.text import read_text
from copylib.errors import CopylibError, listing

POLICIES = ("general", "us-lending", "eu-high-risk")
SECTIONS = (
    "summary",
    "scope",
    "accuracy",
    "interpretability",
    "fairness",
    "privacy",
    "groups",
    "alternatives",
    "comparison",
    "rules",
    "not_assessed",
    "register",
    "monitoring",
    "provenance",
    "signatures",
)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Limit(_Part):
    """`breach` is the status of a figure past the limit. `review_from` is an earlier warning level.

    `words` are for the check of banned inputs: a column whose name holds one of them is banned.
    """

    at_least: float | None = None
    at_most: float | None = None
    review_from: float | None = None
    breach: Literal["fail", "review"] = "fail"
    words: tuple[str, ...] = ()
    source: str = Field(default="this policy's own choice", min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give one of at_least and at_most")
        return self

    @property
    def value(self) -> float:
        return self.at_least if self.at_least is not None else self.at_most or 0.0

    def excess(self, figure: float, level: float | None = None) -> float:
        """How far `figure` is on the wrong side of the limit, or of `level`; zero or less within it."""
        level = self.value if level is None else level
        return round(figure - level if self.at_least is None else level - figure, 12)


class Requirement(_Part):
    """Something that the policy's source asks for, and the report's sections that speak to it."""

    source: str
    asks: str
    sections: tuple[str, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not set(self.sections) <= set(SECTIONS):
            raise ValueError(f"sections are chosen among {listing(SECTIONS, len(SECTIONS))}")
        return self


class Policy(_Part):
    """Limits by check code. A figure from fewer than `least_rows` rows neither passes nor fails."""

    format: Literal[1] = 1
    name: str = Field(min_length=1)
    date: datetime.date
    description: str = ""
    least_rows: int = Field(default=30, ge=1)
    limits: dict[str, Limit] = {}
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def load(cls, source: "str | Path | Policy | None" = None) -> "Policy":
        """One of `POLICIES` by name, or a TOML file. With nothing, the general policy."""
        if isinstance(source, Policy):
            return source
        name = "-".join(str(source or "general").lower().replace("_", " ").split())
        if name in POLICIES:
            source = Path(__file__).with_name("policies") / f"{name}.toml"
        elif not Path(str(source)).expanduser().exists():
            raise CopylibError(
                f"There is no policy '{source}'. Choose one of {listing(POLICIES)}, or give a TOML file."
            )
        return cls.parse(read_text(str(source), "policy"))

    @classmethod
    def parse(cls, text: str) -> "Policy":
        """Read TOML as a person may have edited it. `based_on` names a policy whose limits fill the gaps."""
        try:
            given = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise CopylibError(f"The policy is not valid TOML ({error}). Correct it and try again.") from None
        base = given.pop("based_on", None)
        if base is not None and base not in POLICIES:
            raise CopylibError(f"The policy is based on '{base}'. Choose one of {listing(POLICIES)}.")
        policy = cls.from_dict(given)
        _require_checks(policy.limits)
        inherited = cls.load(base).limits if base else {}
        return policy.model_copy(update={"limits": inherited | policy.limits})

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Policy":
        try:
            return cls.model_validate(saved)
        except ValidationError as error:
            fault = error.errors()[0]
            place, cause = " ".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
            raise CopylibError(
                f"The policy cannot be used ({place}: {cause}). Correct it and try again."
            ) from None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def to_toml(self) -> str:
        """The whole policy, standing alone."""
        return tomli_w.dumps({"format": self.format} | self.model_dump(exclude_defaults=True))

    def with_limit(self, code: str, value: float, source: str = "the auditor's own choice") -> "Policy":
        """This policy with one limit moved, dated today. The old source no longer vouches for it."""
        _require_checks([code])
        if code not in self.limits:
            raise CopylibError(f"The policy has no limit on '{code}' to move. Add one to its TOML.")
        saved = self.to_dict()
        side = "at_most" if self.limits[code].at_least is None else "at_least"
        saved["limits"][code] |= {side: value, "source": source, "review_from": None}
        name = self.name.removesuffix(" (edited)") + " (edited)"
        return self.from_dict(saved | {"name": name, "date": datetime.date.today()})


def _require_checks(codes: Iterable[str]) -> None:
    if unknown := [code for code in codes if code not in CATALOGUE]:
        raise CopylibError(
            f"The policy limits {listing(unknown)}, but there is no such check. Use a code such as "
            '"fairness.impact_ratio", in quotes.'
        )
