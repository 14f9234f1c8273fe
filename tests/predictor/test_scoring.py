"""Saved models on new rows that are faulty, and on files that are no models."""

import io
import json
import re
import shutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.errors import UserError
from fedbenefit.data.encoding import encode

RELEASED = Path(__file__).parents[1] / "released"
OLD = RELEASED / "format1_decision"


def patients(n, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "site": rng.choice(["north", "south"], n),
            "ward": rng.choice(["heart", "lung"], n),
            "age": rng.integers(20, 90, n),
            "score": rng.normal(0.5, 1, n).round(2),
            "cost": rng.lognormal(7, 1.2, n).round(2),
            "gain": (rng.random(n) < 0.1) * rng.lognormal(8, 1, n).round(),
        }
    )
    return rows.assign(ill=(rows["score"] + rng.normal(size=n) > 0.5).astype(int))


@pytest.fixture(scope="module")
def results():
    with warnings.catch_warnings(action="ignore"):
        return fedbenefit.decide(patients(500, 0), client="site", label="ill")


@pytest.fixture(scope="module")
def saved(results, tmp_path_factory):
    return results.save(tmp_path_factory.mktemp("saved")).parent / "sites/north/joined.npz"


@pytest.fixture
def model(saved):
    return fedbenefit.load_model(saved)


@pytest.fixture
def rows():
    return patients(40, 1).drop(columns="ill")


@pytest.fixture
def predict(saved, tmp_path, monkeypatch, capsys):
    """Scores a file's text. Returns the risks, or None after an error, and the messages."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options, out="scores.csv"):
        Path("new.csv").write_text(text)
        code = main(["predict", str(saved), "new.csv", "--out", out, *options])
        return None if code else pd.read_csv(out)["risk"].tolist(), capsys.readouterr().err

    return run


def scored(model, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        scores = model.scores(rows)
    assert all(each.category.__name__ == "DataWarning" for each in caught)
    assert all(each.filename == __file__ for each in caught)
    return scores, [str(each.message) for each in caught]


def test_scores_keep_the_index(model, rows):
    expected = model.risk(rows)
    shuffled = rows.sort_values("age")
    shuffled["risk"] = model.scores(shuffled)["risk"]
    np.testing.assert_allclose(shuffled.sort_index()["risk"], expected, atol=1e-6)
    repeated = rows.set_index(["site", "ward"], drop=False)
    assert model.scores(repeated).index.equals(repeated.index)


@pytest.mark.parametrize(
    ("column", "value"),
    [("score", -999), ("score", 999), ("score", 1e60), ("age", 999), ("cost", -999)],
)
def test_a_far_value_counts_as_missing_and_is_named(model, rows, column, value):
    chosen = rows.index.isin([2, 7])
    scores, (message,) = scored(model, rows.assign(**{column: rows[column].mask(chosen, value)}))
    assert message.startswith(f"Column {column!r}, lines 3, 8: The value is far outside")
    pd.testing.assert_frame_equal(
        scores, model.scores(rows.assign(**{column: rows[column].mask(chosen)}))
    )


@pytest.mark.parametrize(
    "file", ["blind/sites/north/joined", "blind/sites/west/alone", "blind/sites/tiny/joined"]
)
@pytest.mark.parametrize(("column", "value"), [("marker", -999), ("age", 999), ("height", -999)])
def test_so_it_does_in_a_released_model(file, column, value):
    model, row = fedbenefit.load_model(OLD / f"{file}.npz"), pd.read_csv(OLD / "patients.csv")[:1]
    scores, (message,) = scored(model, row.assign(**{column: value}))
    assert "far outside" in message
    pd.testing.assert_frame_equal(scores, model.scores(row.assign(**{column: np.nan})))


@pytest.mark.parametrize("factor", [18, 0.01])
def test_a_column_in_another_unit_is_named(model, rows, factor):
    (message,) = scored(model, rows.assign(age=rows["age"] * factor))[1]
    assert message.startswith("Column 'age', lines 1, 2, 3, 4, 5 and more") and "unit" in message


@pytest.mark.parametrize("side", ["alone", "joined"])
def test_long_tails_are_scored_as_they_are(results, side):
    model, rows = results.site_model("north", side), patients(5000, 2)
    rows.loc[0, "gain"] = 99_999
    scores, messages = scored(model, rows)
    assert not messages
    assert np.array_equal(scores["risk"], model.model.risk(encode(rows, model.encoding)))


@pytest.mark.parametrize("column", ["score", "ward"])
def test_an_emptied_column_is_named(model, rows, column):
    (message,) = scored(model, rows.assign(**{column: None}))[1]
    assert message.startswith(f"Column {column!r}, lines 1, 2") and "empty in 40 rows" in message
    assert not scored(model, rows.assign(**{column: rows[column].mask(rows.index < 4)}))[1]


@pytest.mark.parametrize(
    ("name", "how"), [("Total", "sum"), ("", "sum"), ("north subtotal", "sum"), ("Average", "mean")]
)
def test_a_row_of_totals_is_named_once(predict, rows, name, how):
    rows = pd.concat([rows, pd.DataFrame([{"site": name, **rows.agg(how, numeric_only=True)}])])
    (message,) = predict(rows.to_csv(index=False))[1].splitlines()
    assert message.startswith("Warning: Line 42: Totals")


def test_a_person_whose_note_says_total_is_no_total(model, rows):
    rows.loc[39, "note"] = "total"
    assert not scored(model, rows)[1]


def test_the_command_takes_every_option_that_it_advises(predict, capsys):
    header = "ward;age;score;cost;gain\n"
    clean, _ = predict(header + "lung;50;;1234;0\n")
    faults = {
        "lung;50;refused;1234;0\n": ["--missing", "refused"],
        "lung;50;7;1234;0\n": ["--missing", "Score=7"],
        "lung;50;;1,234;0\n": ["--decimal", "."],
        "pulmo;50;;1234;0\n": ["--same", "ward=lung:pulmo"],
    }
    advised = set()
    for row, options in faults.items():
        assert predict(header + row, *options) == (clean, "")
    for row in [*faults, "lung;50 y;1;1;0\nlung;50 mo;1;1;0\n"]:
        advised |= set(re.findall(r"--[a-z-]+", predict(header + row)[1]))
    with pytest.raises(SystemExit):
        main(["predict", "--help"])
    assert {"--missing"} < advised <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out))


def test_no_path_leads_the_scores_onto_the_input_or_the_model(predict, saved, rows):
    text = rows.to_csv(index=False)
    Path("notes.csv").write_text("mine")
    shutil.copy(saved, "model")
    for out in ("nope/../new.csv", "nope/../notes.csv"):
        assert predict(text, out=out)[0] is None
    assert main(["predict", "model", "new.csv", "--out", "nope/../model"]) == 1
    assert Path("new.csv").read_text() == text and Path("notes.csv").read_text() == "mine"
    assert Path("model").read_bytes() == saved.read_bytes()
    assert not Path("nope").exists()


def rewritten(file, path, change):
    arrays = dict(np.load(file))
    meta = change(json.loads(arrays["meta"].tobytes()), arrays)
    np.savez(path, **arrays | {"meta": np.frombuffer(json.dumps(meta).encode(), np.uint8)})


@pytest.mark.parametrize(
    "change",
    [
        lambda meta, arrays: [1],
        lambda meta, arrays: {"model": "of another tool"},
        lambda meta, arrays: meta | {"model": "resnet"},
        lambda meta, arrays: meta | {"outcomes": 3},
        lambda meta, arrays: meta | {"encoding": meta["encoding"][1:]},
        lambda meta, arrays: meta | {"reading": None},
        lambda meta, arrays: arrays.pop("own0") is None or meta,
    ],
)
def test_a_foreign_file_is_called_so(saved, tmp_path, change):
    rewritten(saved, tmp_path / "other.npz", change)
    with pytest.raises(UserError, match=r"other\.npz is damaged, or is not .* of fedbenefit"):
        fedbenefit.load_model(tmp_path / "other.npz")


def test_a_file_with_a_changed_byte_is_refused_or_unharmed(saved, tmp_path, model, rows):
    packed = io.BytesIO()
    np.savez_compressed(packed, **np.load(saved))
    whole, rng = packed.getvalue(), np.random.default_rng(0)
    start = zipfile.ZipFile(packed).start_dir
    for place in [*rng.integers(0, start, 20), *range(start, start + 50)]:
        damaged = bytearray(whole)
        damaged[place] ^= 0xFF
        (tmp_path / "m.npz").write_bytes(damaged)
        try:
            found = fedbenefit.load_model(tmp_path / "m.npz")
        except UserError as error:
            assert "damaged" in str(error)
        else:
            assert np.array_equal(found.risk(rows), model.risk(rows))


@pytest.fixture
def commands_folder(tmp_path):
    return shutil.copytree(OLD / "blind", tmp_path / "blind")


def files_in(folder):
    found = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def test_saving_leaves_nothing_of_a_commands_study(results, saved, commands_folder):
    (commands_folder / "notes.txt").write_text("mine")
    results.save(commands_folder)
    assert set(files_in(commands_folder)) == {*files_in(saved.parents[2]), "notes.txt"}


def test_saving_beside_an_edited_study_is_refused(results, commands_folder):
    file = commands_folder / "study.yaml"
    file.write_text(file.read_text().replace("seed: ", "seed: 1"))
    before = files_in(commands_folder)
    with pytest.raises(UserError, match=r"study\.yaml has been edited"):
        results.save(commands_folder)
    assert files_in(commands_folder) == before


def test_the_command_replaces_only_scores(predict, rows):
    text = rows.to_csv(index=False)
    Path("notes.csv").write_text("mine")
    assert "holds no scores" in predict(text, out="notes.csv")[1]
    assert Path("notes.csv").read_text() == "mine"
    assert predict(text)[0] == predict(text)[0] is not None
