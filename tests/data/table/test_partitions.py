"""Partitions of one table into clients, and the public tables of the benchmark studies."""

import numpy as np
import pandas as pd
import pytest
from own_data import draft, rows_of_study

from fedbenefit.cli import main
from fedbenefit.config.attributes import Attribute, Partition
from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.table.partition import partition_rows
from fedbenefit.data.table.public import download, read_downloaded


def people(n=600):
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=n), "age": rng.integers(18, 80, n), "who": np.arange(n) // 3}
    return pd.DataFrame({**columns, "y": rng.choice(["yes", "no"], n)})


def divided(partition, seed=0, **table):
    keys = {"seed": seed, "table": {"partition": partition, **table}}
    found = draft(people(), client=None, label="y", sensitive=["age:50"], study_keys=keys)
    return found.rows.sort_values("x", ignore_index=True)


def test_an_even_partition_keeps_every_row_and_follows_the_seed():
    rows = divided({"clients": 7})
    assert set(rows[CLIENT].value_counts()) == {85, 86}
    assert np.allclose(rows["x"], np.sort(people()["x"]))
    assert (rows[LABEL] == (people().sort_values("x")["y"] == "yes").to_numpy()).all()
    assert rows.equals(divided({"clients": 7}))
    assert not rows[CLIENT].equals(divided({"clients": 7}, seed=1)[CLIENT])


@pytest.mark.parametrize("by", ["y", "age"])
def test_a_dirichlet_partition_has_that_distribution_and_skews_only_its_column(by):
    shares, skews = [], []
    rows = people().assign(**{LABEL: people()["y"] == "yes"})
    partition, age = Partition(clients=3, by=by, alpha=1), Attribute(name="age", cuts=[50])
    for seed in range(12):
        rows[CLIENT] = partition_rows(rows, partition, [age.model_dump()], seed)
        strata = {"y": rows[LABEL], "age": rows["age"] >= 50}
        own = {k: pd.crosstab(v, rows[CLIENT], normalize="index") for k, v in strata.items()}
        shares.append(own[by].to_numpy())
        skews.append({k: v.diff().abs().iloc[1].mean() for k, v in own.items()})
        assert rows[CLIENT].value_counts().min() >= 10
    assert np.var(shares) == pytest.approx((1 / 3) * (2 / 3) / (3 + 1), rel=0.4)
    skew = pd.DataFrame(skews).mean()
    assert skew[by] > 3 * skew.drop(by).item()


@pytest.mark.parametrize("by", [None, "y"])
def test_a_person_stays_whole(by):
    rows = divided({"clients": 4, "by": by}, person="who")
    persons = rows.groupby(people().sort_values("x")["who"].to_numpy())
    assert (persons[[CLIENT, TEST]].nunique() == 1).all(axis=None)


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ({"clients": 61}, "too few for 61"),
        ({"clients": 3, "by": "x"}, "no label or attribute"),
        ({"clients": 3, "alpha": 2}, "needs `by`"),
        ({"clients": 30, "by": "y", "alpha": 0.01}, "Raise alpha"),
    ],
)
def test_an_impossible_partition_names_its_cause(partition, message):
    with pytest.raises(UserError, match=message):
        divided(partition)


def test_the_flag_is_saved_in_a_study_that_gives_the_same_clients(tmp_path, capsys):
    people().to_csv(tmp_path / "a.csv", index=False)
    command = ["decide", str(tmp_path / "a.csv"), "--label", "y", "--sensitive", "age:50", "-n"]
    command += ["--out", str(tmp_path / "out"), "--seed", "0", "--partition", "3:age:2"]
    assert main(command) == 0
    study = load_study(tmp_path / "out" / "study.yaml")
    rows = rows_of_study(study).sort_values("x", ignore_index=True)
    assert rows[CLIENT].equals(divided({"clients": 3, "by": "age", "alpha": 2})[CLIENT])
    assert main([*command, "--client", "who"]) == 1
    assert "does not go with --client" in capsys.readouterr().err


def rows_of(name, mirror, cache):
    study = load_study(name)
    files = download(study.table.download, mirror=str(mirror), cache=cache)
    return rows_of_study(study, read_downloaded(files, study.table))


def test_adult_is_read_with_the_quirks_of_its_test_file(tmp_path, recwarn):
    lines = [
        f"{20 + i % 40}, Private, 1, 9th, 5, Divorced, ?, Wife, White, {sex}, 0, 0, 40, Peru, {y}"
        for i, (sex, y) in enumerate([("Male", ">50K"), *[("Female", "<=50K")] * 3] * 50)
    ]
    (folder := tmp_path / "adult").mkdir()
    (folder / "adult.data").write_text("\n".join(lines) + "\n\n")
    (folder / "adult.test").write_text("|1x3 Cross validator\n" + ".\n".join([*lines, ""]))
    rows = rows_of("fedfact_adult", tmp_path, tmp_path / "cache")
    assert (len(rows), rows[LABEL].sum(), rows[CLIENT].nunique()) == (400, 100, 5)
    assert any("adult.test has 200 rows" in str(each.message) for each in recwarn)
    (folder / "adult.test").write_text("\n".join(lines)[:-20])
    with pytest.raises(UserError, match="cut short"):
        rows_of("fedfact_adult", tmp_path, tmp_path / "other cache")


def test_heart_rows_go_only_for_a_gap_in_a_column_that_is_used(tmp_path):
    (folder := tmp_path / "heart-disease").mkdir()
    for j, name in enumerate(("cleveland", "hungarian", "switzerland", "va")):
        lines = [f"{40 + i},{i % 2},3,12{j},0,0,1,150,0,.5,?,?,?,{i % 5}" for i in range(50)]
        text = "\n".join([*lines, "50,1,3,?,200,0,1,150,0,1,1,0,3,0"])
        (folder / f"processed.{name}.data").write_text(text)
    rows = rows_of("flamby_heart", tmp_path, tmp_path / "cache")
    assert pd.crosstab(rows[CLIENT], rows[TEST]).to_numpy().tolist() == [[33, 17]] * 4
    assert rows[LABEL].mean() == 0.8


def test_the_real_tables_have_their_published_sizes(real_data, tmp_path):
    heart = rows_of("flamby_heart", real_data / "consortia", tmp_path)
    sizes = pd.crosstab(heart[CLIENT], heart[TEST]).to_numpy().tolist()
    assert sizes == [[199, 104], [172, 89], [30, 16], [85, 45]]
    adult = rows_of("fedfact_adult", real_data / "consortia", tmp_path)
    assert (len(adult), adult[LABEL].sum()) == (48_842, 11_687)
