"""A small made-up consortium of hospitals, on which a newcomer can try `fedbenefit decide`."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fedbenefit.core.seeds import derive

PATIENTS = {"Central": 1200, "North": 700, "South": 450, "East": 250, "West": 150, "Island": 60}
WARDS = {"cardiology": 0.4, "geriatrics": 0.8, "oncology": 0.3, "surgery": -0.7}
"""Each ward's effect on the log odds of a readmission."""
DIAGNOSES = 30
"""Each is too rare for a small hospital to learn its effect alone, which makes joining pay."""


def example_patients() -> pd.DataFrame:
    """Made-up patients, the same on every call. The effects are chosen, and fit no real data.

    Returns
    -------
    pandas.DataFrame
        One row per patient, with the hospital first and the outcome `readmitted` last.
    """
    rng = np.random.default_rng(derive(0, "example"))
    hospital = np.repeat(np.arange(len(PATIENTS)), list(PATIENTS.values()))
    n = len(hospital)
    is_male = rng.random(n) < 0.5
    age = rng.normal(64, 14, n).clip(18, 99).round()
    ward, diagnosis = rng.integers(len(WARDS), size=n), rng.integers(DIAGNOSES, size=n)
    earlier_stays = rng.poisson(0.8, n)
    creatinine = rng.lognormal(np.where(is_male, 4.5, 4.3), 0.25).round()
    log_odds = (
        rng.normal(-1.3, 0.3, len(PATIENTS))[hospital]
        + np.array(list(WARDS.values()))[ward]
        + rng.normal(0, 1.2, DIAGNOSES)[diagnosis]
        + 0.035 * (age - 64)
        + 0.6 * earlier_stays
        + 0.02 * (creatinine - 85)
    )
    return pd.DataFrame(
        {
            "hospital": np.array(list(PATIENTS))[hospital],
            "sex": np.where(is_male, "male", "female"),
            "age": age.astype(int),
            "ward": np.array(list(WARDS))[ward],
            "diagnosis": [f"D{code + 1:02}" for code in diagnosis],
            "earlier_stays": earlier_stays,
            "creatinine": pd.Series(creatinine, dtype="Int64").mask(rng.random(n) < 0.05),
            "readmitted": np.where(rng.random(n) < expit(log_odds), "yes", "no"),
        }
    )
