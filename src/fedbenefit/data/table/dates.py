"""Dates and times as Stata, SPSS and SAS store them: a number, and a format that shows it."""

import re

import numpy as np
import pandas as pd

_EPOCHS = {"Stata": "1960-01-01", "SAS": "1960-01-01", "SPSS": "1582-10-14"}
_DAY = 86_400
# By program: a format's start, what it shows, and its unit in seconds or else in months.
_FORMATS = {
    "Stata": (
        (r"%-?t[cC]", "datetime", 0.001),
        (r"%-?t?d", "date", _DAY),
        (r"%-?tw", "date", 365.25 * _DAY / 52),
        (r"%-?tm", "months", 1),
        (r"%-?tq", "months", 3),
        (r"%-?th", "months", 6),
    ),
    "SPSS": (
        (r"DATETIME|YMDHMS", "datetime", 1),
        (r"[AEJS]?DATE|QYR|MOYR|WKYR", "date", 1),
        (r"[DM]?TIME", "time", 1),
    ),
    "SAS": (
        (
            r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601D[NTXZ]"
            r"|NLDATM[A-Z]*|EURDFDT)[\d.]*$",
            "datetime",
            1,
        ),
        (
            r"(DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|JULDAY"
            r"|(WEEK|WORD)DAT[EX]|WEEK[UVW]|YEAR|QTRR?|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME"
            r"|([BE]|IS)8601DA|(NLDATE|EURDF)[A-Z]*|MINGUO|NENGO)[\d.]*$",
            "date",
            _DAY,
        ),
        (
            r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM[A-Z]+|([BE]|IS)8601(T[MXZ]|LZ))[\d.]*$",
            "time",
            1,
        ),
    ),
}
_FARTHEST = 1e15  # keeps a wild number within NumPy's calendar


def as_dates(numbers: pd.Series, program: str, stored_as: str) -> pd.Series | None:
    """The column as ISO text, or None if its format shows no date or time."""
    matching = (entry for entry in _FORMATS[program] if re.match(entry[0], stored_as, re.I))
    if (entry := next(matching, None)) is None:
        return None
    _, shows, unit = entry
    values = numbers.dropna().unique()
    steps = np.clip(values.astype(float) * unit, -_FARTHEST, _FARTHEST).round().astype(np.int64)
    if shows == "months":
        moments = np.datetime64(_EPOCHS[program], "M") + steps
    else:
        moments = np.datetime64(_EPOCHS[program], "s") + steps
    texts = np.datetime_as_string(moments, "D" if shows in ("date", "months") else "s").tolist()
    texts = [text[-8:] if shows == "time" else text.replace("T", " ") for text in texts]
    return numbers.map(dict(zip(values, texts, strict=True)))
