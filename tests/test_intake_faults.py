"""Files that were once read wrongly without a word, or refused without cause."""

from own_data import patients, read

from fedbenefit.data.columns import CLIENT, LINE

FRAME = patients()


def test_rows_know_their_line_in_the_file(tmp_path):
    frame = FRAME.assign(age=range(len(FRAME)))
    (tmp_path / "a.csv").write_text("A title\n\n" + frame.to_csv(index=False), encoding="utf-8")
    for data, first in ((frame, 1), (tmp_path / "a.csv", 4)):
        found = read(data, columns={"age": "number"})[1]
        assert not found.rows[CLIENT].cat.codes.diff().lt(0).any()
        assert (found.rows[LINE] == found.rows["age"] + first).all()
        assert LINE not in found.describe() and LINE not in found.overlay["table"]["columns"]
