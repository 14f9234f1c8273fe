"""A made-up population in the codes of the ACS. Its parameters are chosen, not fitted."""

from collections.abc import Mapping

import numpy as np

from fedbenefit.config.states import FIPS
from fedbenefit.core.seeds import generator
from fedbenefit.data.acs.circumstances import BLANK, circumstances

People = dict[str, np.ndarray]

# Occupation codes and their effect on log earnings, from management to manual work.
# fmt: off
_OCCUPATIONS = {
    10: 0.55, 440: 0.35, 800: 0.25, 1021: 0.45, 1360: 0.4, 2100: 0.5, 2310: -0.1, 3090: 0.7,
    3255: 0.25, 3602: -0.35, 3870: 0.25, 4020: -0.45, 4110: -0.4, 4220: -0.35, 4700: 0.05,
    4720: -0.45, 4760: -0.2, 5240: -0.15, 5740: -0.15, 6050: -0.3, 6230: 0.0, 6355: 0.25,
    7200: 0.05, 7750: -0.05, 8140: 0.1, 9130: 0.0, 9620: -0.2,
}
# fmt: on


def draw(state: str, *, year: int, rows: int, seed: int) -> People:
    """One integer array for each column, with BLANK where the Census leaves a blank."""
    rng = generator(seed, "people", state, year)
    # A state keeps its character from year to year.
    wealth, jobs, pay_gap, migration = generator(seed, "state", state).uniform(-1, 1, 4)
    people = _persons(rng, rows, wealth)
    people |= _origins(rng, people, int(FIPS[state]), migration)
    people |= _households(rng, people)
    people |= _work(rng, people, jobs)
    people["PINCP"] = _income(rng, people, wealth, pay_gap)
    people["PWGTP"] = 1 + rng.gamma(2.0, 50.0, rows)
    people |= circumstances(rng, people)
    return {name: values.astype(np.int32) for name, values in people.items()}


def _pick(rng: np.random.Generator, rows: int, weights: Mapping[int, float]) -> np.ndarray:
    shares = np.array(list(weights.values()), float)
    return rng.choice(list(weights), rows, p=shares / shares.sum())


def _happens(rng: np.random.Generator, probability: np.ndarray) -> np.ndarray:
    return rng.random(len(probability)) < probability


def _persons(rng: np.random.Generator, rows: int, wealth: float) -> People:
    ages = np.arange(95)
    frequency = np.interp(ages, [0, 18, 42, 60, 72, 94], [1.0, 1.25, 1.15, 1.55, 1.1, 0.08])
    age = rng.choice(ages, rows, p=frequency / frequency.sum())
    female = _happens(rng, np.interp(age, [0, 60, 94], [0.49, 0.51, 0.62]))

    degrees = {16: 23, 17: 4, 18: 7, 19: 14, 20: 9, 21: 20 + 5 * wealth, 22: 9 + 3 * wealth}
    dropouts = {level: 0.2 if level < 11 else 1.5 for level in range(1, 16)}
    finished = _pick(rng, rows, {**dropouts, **degrees, 23: 2, 24: 1.5})
    reachable = np.interp(age, [3, 17, 18, 20, 22, 25, 28], [1, 14, 16, 19, 21, 22, 24]).astype(int)
    schooling = np.where(age < 18, reachable, np.minimum(finished, reachable))

    frailty = np.interp(age, [0, 40, 65, 94], [0.04, 0.08, 0.22, 0.75])
    disabled = _happens(rng, frailty * np.where((age > 20) & (schooling < 18), 1.3, 0.8))
    deaf, blind, forgetful = (_happens(rng, disabled * share) for share in (0.3, 0.17, 0.37))
    served = _happens(rng, np.interp(age, [20, 60, 80], [0.04, 0.15, 0.5]) * (1 - 0.9 * female))
    service = np.where(served, 2, _pick(rng, rows, {3: 1.5, 4: 98.5}))
    service[_happens(rng, ((age < 45) & ~disabled) * np.where(female, 0.003, 0.015))] = 1
    return {
        "AGEP": age,
        "SEX": 1 + female,
        "SCHL": np.where(age < 3, BLANK, schooling),
        "DIS": 2 - disabled,
        "DEAR": 2 - deaf,
        "DEYE": 2 - blind,
        "DREM": np.where(age < 5, BLANK, 2 - forgetful),
        "MIL": np.where(age < 17, BLANK, service),
    }


def _origins(rng: np.random.Generator, people: People, fips: int, migration: float) -> People:
    age, rows = people["AGEP"], len(people["AGEP"])
    abroad = _happens(rng, (0.1 + 0.07 * migration) * np.where(age < 18, 0.3, 1.0))
    citizenship = np.where(abroad, _pick(rng, rows, {3: 8, 4: 47, 5: 45}), 1)
    country = _pick(rng, rows, {110: 2, 139: 2, 207: 3, 210: 3, 233: 2, 301: 1, 303: 9, 440: 1})
    other_state = rng.choice([int(code) for code in FIPS.values()], rows)
    stayed = _happens(rng, np.where(age < 18, 0.85, 0.55))
    birthplace = np.where(abroad, country, np.where(stayed, fips, other_state))
    citizenship[birthplace == int(FIPS["PR"])] = 2

    races = {1: 80, 2: 9 + 6 * migration, 3: 1.2, 4: 0.1, 5: 0.2, 6: 1.5, 7: 0.2, 8: 3, 9: 3}
    asian = (birthplace >= 200) & (birthplace < 300)
    moved = _happens(rng, np.interp(age, [0, 15, 23, 45, 94], [0.17, 0.1, 0.33, 0.09, 0.06]))
    return {
        "CIT": citizenship,
        "NATIVITY": 1 + (citizenship >= 4),
        "POBP": birthplace,
        "RAC1P": np.where(asian, 6, _pick(rng, rows, races)),
        "ANC": _pick(rng, rows, {1: 52, 2: 28, 3: 2, 4: 18}),
        "MIG": np.where(age < 1, BLANK, np.where(moved, _pick(rng, rows, {2: 5, 3: 95}), 1)),
    }


def _households(rng: np.random.Generator, people: People) -> People:
    age, rows = people["AGEP"], len(people["AGEP"])
    probability = np.interp(age, [18, 24, 32, 42, 70, 94], [0, 0.13, 0.54, 0.66, 0.67, 0.3])
    married = _happens(rng, probability * np.where(people["SCHL"] >= 21, 1.12, 0.94))
    once_married = _happens(rng, np.interp(age, [22, 45, 70], [0, 0.5, 0.85]))
    widowed = _happens(rng, np.interp(age, [45, 70, 90], [0.03, 0.4, 0.9]))
    former = np.where(widowed, 2, _pick(rng, rows, {3: 88, 4: 12}))

    child = {2: 82, 3: 2, 4: 4, 7: 8, 10: 2, 14: 1, 15: 1}
    single = {0: 66, 5: 3, 6: 4, 8: 1, 9: 0.5, 10: 2, 11: 1, 12: 5, 13: 9, 15: 2, 16: 4, 17: 3}
    at_home = _happens(rng, np.interp(age, [17, 22, 30, 60], [1, 0.5, 0.2, 0.02]))
    unmarried = np.where(at_home, _pick(rng, rows, child), _pick(rng, rows, single))
    relation = np.where(married, _pick(rng, rows, {0: 49, 1: 47, 2: 1, 6: 1, 9: 1}), unmarried)
    parents = _pick(rng, rows, {1: 45, 2: 20, 3: 3, 4: 1, 5: 7, 6: 1, 7: 18, 8: 5})
    return {
        "MAR": np.where(married, 1, np.where(once_married, former, 5)),
        "RELP": relation,
        "ESP": np.where((age < 18) & np.isin(relation, [2, 3, 4, 7]), parents, BLANK),
    }


def _work(rng: np.random.Generator, people: People, jobs: float) -> People:
    age, rows = people["AGEP"], len(people["AGEP"])
    female, married = people["SEX"] == 2, people["MAR"] == 1
    education = np.clip(people["SCHL"], 13, 23) - 18
    odds = (
        np.interp(age, [16, 20, 27, 52, 61, 67, 76, 94], [0, 0.8, 1.5, 1.7, 0.7, -0.7, -2, -4])
        + 0.15 * education
        + 0.2 * jobs
        + np.where(female, -0.1 + 0.15 * married, 1.0 * married)
        - 1.4 * (people["DIS"] == 1)
        - 0.5 * (people["DREM"] == 1)
    )
    free = (age >= 16) & (people["RELP"] != 16)
    soldier = free & (people["MIL"] == 1)
    employed = soldier | _happens(rng, free / (1 + np.exp(-odds)))
    looking = _happens(rng, free * np.where(age < 65, 0.11, 0.01))
    status = np.where(employed, _pick(rng, rows, {1: 98, 2: 2}), np.where(looking, 3, 6))
    status[soldier] = 4
    this_year = employed | _happens(rng, free * np.where(age < 67, 0.24, 0.05))
    lately = this_year | _happens(rng, free * 0.2)

    part_time = np.interp(age, [16, 25, 58, 75], [0.85, 0.14, 0.11, 0.55]) + 0.13 * female
    full_time = _pick(rng, rows, {36: 7, 40: 56, 45: 12, 50: 15, 60: 8, 75: 2})
    overtime = ~female * _pick(rng, rows, {0: 75, 5: 15, 10: 10})
    hours = np.where(_happens(rng, part_time), rng.integers(4, 35, rows), full_time + overtime)

    # Schooling leads towards the low codes, and men more often hold the manual jobs.
    rank = rng.normal(0.48 - 0.05 * education, np.where(female, 0.18, 0.3)) + 0.07 * ~female
    position = np.abs(rank) * len(_OCCUPATIONS)
    codes = np.array(list(_OCCUPATIONS))
    occupation = codes[np.minimum(position.astype(int), len(codes) - 1)]
    employer = _pick(rng, rows, {1: 65, 2: 9, 3: 7, 4: 5, 5: 3, 6: 7, 7: 3.6, 8: 0.4})
    return {
        "ESR": np.where(age < 16, BLANK, status),
        "WKHP": np.where(this_year, hours, BLANK),
        "OCCP": np.where(lately, occupation, BLANK),
        "COW": np.where(lately, np.where(soldier, 5, employer), BLANK),
    }


def _income(rng: np.random.Generator, people: People, wealth: float, pay_gap: float) -> np.ndarray:
    age, rows = people["AGEP"], len(people["AGEP"])
    works = people["WKHP"] != BLANK
    log_earnings = (
        10.68
        + 0.07 * wealth
        + np.interp(age, [16, 24, 34, 48, 94], [-1.0, -0.55, -0.1, 0.08, 0.05])
        + 0.065 * (np.clip(people["SCHL"], 13, 24) - 18)
        + 0.7 * np.interp(people["OCCP"], list(_OCCUPATIONS), list(_OCCUPATIONS.values()))
        + np.log(np.clip(people["WKHP"], 1, 60) / 40)
        - (0.32 + 0.05 * pay_gap) * (people["SEX"] == 2)
        + 0.18 * (people["MAR"] == 1)
        - 0.08 * np.isin(people["RAC1P"], [2, 3, 8])
        - 0.6 * np.isin(people["ESR"], [3, 6])
        + rng.normal(0, 0.52, rows)
    )
    pension = _happens(rng, np.interp(age, [58, 68], [0.06, 0.95])) * rng.lognormal(9.6, 0.7, rows)
    loss = (people["COW"] == 6) * _pick(rng, rows, {0: 95, 6000: 5})
    total = works * np.exp(log_earnings) + pension - loss
    return np.where(age < 15, BLANK, np.minimum(total, 999_000).round(-2))
