"""Result tables keep their types through a file."""

import pandas as pd

from fedbenefit.core.csvfiles import read_table, write_table


def test_a_level_is_text_among_coefficients_and_a_number_elsewhere(tmp_path):
    write_table(pd.DataFrame({"level": [0.95]}), tmp_path / "benefit.csv")
    assert read_table(tmp_path / "benefit.csv")["level"][0] == 0.95
    terms = pd.DataFrame(dict.fromkeys(["coefficient", "fill", "lower", "upper"], (1.0,)))
    write_table(terms.assign(lower_2=0.0, upper_2=0.0, level="01"), tmp_path / "coefficients.csv")
    assert read_table(tmp_path / "coefficients.csv")["level"][0] == "01"
