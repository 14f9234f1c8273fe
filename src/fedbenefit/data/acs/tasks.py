"""The prediction tasks on the ACS (Ding et al. 2021), as folktables defines them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    # Census columns by name, with 0 for a missing value. Where 0 is also a value and the
    # difference matters, `has_<column>` tells them apart.
    People = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Task:
    """A prediction task on person records.

    `scaled` (min-max) and `onehot` are the encoding of Corbucci, Heilmann and Cerrato, in their
    column order. The other features keep their codes. A task that they did not study has neither.
    """

    features: tuple[str, ...]
    also_reads: tuple[str, ...]
    eligible: Callable[[People], np.ndarray | slice]
    label: Callable[[People], np.ndarray]
    scaled: tuple[str, ...] = ()
    onehot: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The features, and folktables' group, so that any task can have race as an attribute."""
        return tuple(dict.fromkeys((*self.features, "RAC1P")))


def _working_adults(people: People) -> np.ndarray:
    adult = people["AGEP"] > 16
    return adult & (people["PINCP"] > 100) & (people["WKHP"] > 0) & (people["PWGTP"] >= 1)


def _aged(people: People, above: int, below: int) -> np.ndarray:
    return (people["AGEP"] > above) & (people["AGEP"] < below)


AMOUNTS = ("AGEP", "WKHP", "PINCP", "JWMNP", "POVPIP")
"""The columns that are numbers. All others are codes."""
FURTHER_AMOUNTS = ("PERNP", "WAGP", "SEMP", "INTP", "OIP", "PAP", "RETP", "SSIP", "SSP", "WKWN")
"""Those that only a study's own task can read."""
RACE_FLAGS = ("RACAIAN", "RACASN", "RACBLK", "RACNH", "RACPI", "RACSOR", "RACWHT")

# fmt: off
_BACKGROUND = (
    "AGEP", "SCHL", "MAR", "SEX", "DIS", "ESP", "CIT", "MIG", "MIL", "ANC", "NATIVITY", "DEAR",
    "DEYE", "DREM",
)
_HOUSEHOLD = (
    "AGEP", "SCHL", "MAR", "SEX", "DIS", "ESP", "MIG", "CIT", "MIL", "ANC", "NATIVITY", "RELP",
    "DEAR", "DEYE", "DREM", "RAC1P", "GCL",
)
TASKS = {
    "income": Task(
        features=("AGEP", "COW", "SCHL", "MAR", "OCCP", "POBP", "RELP", "WKHP", "SEX", "RAC1P"),
        scaled=("AGEP", "OCCP", "POBP", "RELP", "WKHP"),
        onehot=("COW", "SCHL"),
        also_reads=("PINCP", "PWGTP"),
        eligible=_working_adults,
        label=lambda people: people["PINCP"] > 50_000,
    ),
    "employment": Task(
        features=(
            "AGEP", "SCHL", "MAR", "RELP", "DIS", "ESP", "CIT", "MIG", "MIL", "ANC", "NATIVITY",
            "DEAR", "DEYE", "DREM", "SEX", "RAC1P",
        ),
        scaled=("AGEP",),
        onehot=("SCHL", "MIL", "CIT", "MIG", "ESP", "ANC", "RELP"),
        also_reads=("ESR",),
        eligible=lambda people: slice(None),
        label=lambda people: people["ESR"] == 1,
    ),
    "public_coverage": Task(
        features=(*_BACKGROUND, "PINCP", "ESR", "ST", "FER", "RAC1P"),
        also_reads=("PUBCOV",),
        eligible=lambda p: (p["AGEP"] < 65) & p["has_PINCP"] & (p["PINCP"] <= 30_000),
        label=lambda people: people["PUBCOV"] == 1,
    ),
    "mobility": Task(
        features=(
            "AGEP", "SCHL", "MAR", "SEX", "DIS", "ESP", "CIT", "MIL", "ANC", "NATIVITY", "RELP",
            "DEAR", "DEYE", "DREM", "RAC1P", "GCL", "COW", "ESR", "WKHP", "JWMNP", "PINCP",
        ),
        also_reads=("MIG",),
        eligible=lambda people: _aged(people, 18, 35),
        label=lambda people: people["MIG"] == 1,
    ),
    "travel_time": Task(
        features=(
            "AGEP", "SCHL", "MAR", "SEX", "DIS", "ESP", "MIG", "RELP", "RAC1P", "PUMA", "ST", "CIT",
            "OCCP", "JWTR", "POWPUMA", "POVPIP",
        ),
        also_reads=("PWGTP", "ESR", "JWMNP"),
        eligible=lambda p: (p["AGEP"] > 16) & (p["PWGTP"] >= 1) & (p["ESR"] == 1),
        label=lambda people: people["JWMNP"] > 20,
    ),
    "health_insurance": Task(
        features=(*_BACKGROUND, *RACE_FLAGS, "PINCP", "ESR", "ST", "FER"),
        also_reads=("HINS2",),
        eligible=lambda people: slice(None),
        label=lambda people: people["HINS2"] == 1,
    ),
    "income_poverty_ratio": Task(
        features=(*_HOUSEHOLD, "ESR", "OCCP", "WKHP"),
        also_reads=("POVPIP",),
        eligible=lambda people: slice(None),
        label=lambda people: people["has_POVPIP"] & (people["POVPIP"] < 250),
    ),
    "employment_filtered": Task(
        features=_HOUSEHOLD,
        also_reads=("PWGTP", "ESR"),
        eligible=lambda people: _aged(people, 16, 90) & (people["PWGTP"] >= 1),
        label=lambda people: people["ESR"] == 1,
    ),
}

# RELSHIPP replaced RELP in 2019. It splits spouses and partners by sex, and has no code for a
# roomer or boarder (RELP 11).
RELP_OF_RELSHIPP = {
    20: 0, 21: 1, 22: 13, 23: 1, 24: 13, 25: 2, 26: 3, 27: 4, 28: 5, 29: 6, 30: 7, 31: 8, 32: 9,
    33: 10, 34: 12, 35: 14, 36: 15, 37: 16, 38: 17,
}
# JWTRNS replaced JWTR in the same year. It has the three kinds of rail in another order.
JWTR_OF_JWTRNS = {3: 4, 4: 5, 5: 3}
# fmt: on
