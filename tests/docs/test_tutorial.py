"""The commands of the tutorial and the README, run as they are printed."""

import re
import shlex
import sys

import pandas as pd
import pytest
from workflows import FEDBENEFIT, ROOT, call

from fedbenefit.cli import build_parser, main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
README = (ROOT / "README.md").read_text(encoding="utf-8")
_, FIRST_PART, SECOND_PART = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").split("\n## ")


def blocks(text, language):
    return re.findall(rf"^ *```{language}\n(.*?)```", text, re.DOTALL | re.MULTILINE)


def commands(text, program="fedbenefit"):
    """The arguments of each command line that starts with the program."""
    lines = "".join(blocks(text, "sh")).replace("\\\n", " ").splitlines()
    found = (line for line in lines if line.strip().startswith(f"{program} "))
    return [shlex.split(line, comments=True)[1:] for line in found]


def verdicts(text):
    return dict(re.findall(r"^(\w+) +[\d,]+ .*% +([a-z ]+)$", text, re.MULTILINE))


def test_a_file_becomes_a_boards_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for command in commands(FIRST_PART):
        assert main(command) == 0
    output = capsys.readouterr()
    assert "Warning" not in output.out + output.err
    assert len(shown := verdicts(FIRST_PART)) == 6
    assert verdicts(output.out) == shown
    assert f"\nfedbenefit {shlex.join(commands(FIRST_PART)[1])}\n" in output.out
    for path in re.findall(r"`(answer/\S+)`", FIRST_PART + README):
        assert (tmp_path / path).is_file()
    page = (tmp_path / "answer/sites/East/answer.html").read_text(encoding="utf-8")
    assert "readmission within 30 days" in page
    assert len(pd.read_csv("scores.csv")) == len(pd.read_csv("patients.csv"))


def test_the_readme_starts_with_the_tutorials_commands():
    assert commands(README)[:2] == commands(FIRST_PART)[:2]


def test_a_study_becomes_a_figure_of_your_own(again):
    """The suite's tiny study stands in for the demo, which takes minutes."""
    text = SECOND_PART.replace("run demo", "run study.yaml").replace("/demo/", "/tiny/")
    figure = again.results() / "figures/fig04.pdf"
    wide = figure.read_bytes()
    for command in commands(text):
        call([*FEDBENEFIT, *command], again.folder)
    assert figure.read_bytes() != wide
    (script,) = blocks(text, "python")
    call([sys.executable, "-c", script + "assert len(rows) == 2"], again.folder)
    assert (again.folder / "my_figure.png").is_file()


def test_the_readmes_figure_is_planned_alone(tmp_path):
    (command,) = (words for words in commands(README, "snakemake") if words[-1].endswith(".pdf"))
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
    jobs = call([*snakemake, *command, "--dry-run"], tmp_path).jobs
    assert {job for job in jobs if job.startswith("draw_figure")} == {"draw_figure/fig08"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_printed_command_has_valid_options(page):
    parser = build_parser()
    for command in commands(page.read_text(encoding="utf-8")):
        words = [word.replace("$PORT", "8000") for word in command]
        assert callable(parser.parse_args(words).handler)


def test_the_example_replaces_only_itself(tmp_path, capsys):
    file = tmp_path / "my patients.csv"
    assert main(["example", str(file)]) == main(["example", str(file)]) == 0
    assert f"decide '{file}' " in capsys.readouterr().out
    file.write_text("real,rows\n")
    assert main(["example", str(file)]) == 1
    assert file.read_text() == "real,rows\n"
    for bad in (tmp_path / "patients.xlsx", file / "patients.csv"):
        assert main(["example", str(bad)]) == 1
    assert capsys.readouterr().err.count("Error: ") == 3
