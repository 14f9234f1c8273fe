"""The columns that every client table has beside its own. The names cannot clash with a user's."""

CLIENT = "__client__"  # text
LABEL = "__label__"  # 0 or 1
TEST = "__test__"  # true for the rows that no model or tuning sees
PERSON = "__person__"  # a whole number, in a table where a person can have several rows
LINE = "__line__"  # where the row stands in its file, in a table that was read from one
