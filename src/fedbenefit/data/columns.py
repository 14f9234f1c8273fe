"""The columns that every client table has beside its own. The names cannot clash with a user's."""

CLIENT = "__client__"  # text
LABEL = "__label__"  # 0 or 1; a float for a numeric outcome; the event, where there is a TIME
TIME = "__time__"  # a float, at least 0: to the event, or to the end of follow-up without one
WEIGHT = "__weight__"  # a sampling weight above 0, in a table that has them
CURRENT_SCORE = "__current_score__"  # the score in use today: a float, or NaN where it is missing
TEST = "__test__"  # true for the rows that no model or tuning sees
PERSON = "__person__"  # a whole number, in a table where a person can have several rows
LINE = "__line__"  # where the row stands in its file, in a table that was read from one
RESERVED = (CLIENT, LABEL, TIME, WEIGHT, CURRENT_SCORE, TEST, PERSON, LINE)
