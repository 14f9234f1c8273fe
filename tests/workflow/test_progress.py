"""What a user sees of a run, given its events. test_snakemake_adapter.py has real ones."""

import os
import pty
import sys
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from workflows import ROOT

from fedbenefit.cli.answers import print_made, print_results
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError
from fedbenefit.core.parallel import in_parallel
from fedbenefit.workflow import events
from fedbenefit.workflow.console import Console
from fedbenefit.workflow.events import Failure, JobFinished, JobProgress, JobStarted, RunStarted
from fedbenefit.workflow.job import RUN_LOG, job
from fedbenefit.workflow.progress import STAGES, Progress, in_words

WHERE = f"The run's log: out/{RUN_LOG}"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    return RunStarted(
        folder=str(Path.cwd() / "out"),
        start_time=1,
        job_counts={"read_table": 1, "tune_run": 2},
        is_whole=True,
        has_grid=True,
        targets=[],
        shows_output=False,
    )


@pytest.fixture
def event_file(tmp_path, monkeypatch):
    monkeypatch.setenv(events.EVENTS_FILE, str(tmp_path / "events"))
    with (tmp_path / "events").open("a+b") as file:
        yield file


def feed(console, *parts):
    """Events, and lines of output."""
    for part in parts:
        if isinstance(part, str):
            console.write(f"{part}\n")
        else:
            console.handle(part)
    return console


def test_every_rule_that_takes_time_has_a_stage():
    texts = (file.read_text() for file in ROOT.glob("rules/*.smk"))
    lines = (line.split() for text in texts for line in text.splitlines())
    rules = {words[1].rstrip(":") for words in lines if words[:1] == ["rule"]}
    staged = {rule for each in STAGES.values() for rule in each}
    assert rules ^ staged == {"list_figures", "record_provenance", "reproduction"}


def test_the_time_left_counts_down_and_grows_while_a_step_is_overdue():
    clock = SimpleNamespace(now=0)
    progress = Progress({"tune_run": 10}, lambda: clock.now)
    progress.start("tune_run")
    assert progress.seconds_left is None
    clock.now = 6
    progress.finish("tune_run")
    progress.start("tune_run")
    assert (progress.done, progress.seconds_left) == pytest.approx((0.1, 54))
    clock.now = 8
    assert progress.seconds_left == pytest.approx(52)
    clock.now = 100
    assert progress.seconds_left > 54


def test_short_steps_count_for_little_and_a_long_one_moves_as_its_sites_finish():
    progress = Progress({"load_release": 4, "decide_dataset": 1})
    for _ in range(4):
        progress.start("load_release")
        progress.finish("load_release")
    assert progress.done < 0.1
    progress.start("decide_dataset")
    seen = [progress.done]
    for share in (0.25, 0.5, 1):
        progress.advance("decide_dataset", "log", share)
        seen.append(progress.done)
    assert seen == sorted(set(seen)) and seen[-1] < 1
    progress.finish("decide_dataset")
    assert progress.done == 1


def test_a_job_and_its_retry_count_once():
    progress = Progress({"tune_run": 1, "draw_figure": 1})
    progress.start("tune_run")
    progress.start("tune_run")
    assert progress.stage == "Tuning"
    progress.finish("tune_run")
    progress.start("draw_figure")
    assert progress.stage == "Drawing figures"


def test_the_time_is_rounded():
    said = ["", "a few seconds left", "about 45 s left", "about 3 min left", "about 2.5 h left"]
    assert list(map(in_words, [None, 2, 43, 170, 9000])) == said


@pytest.mark.parametrize("cores", [1, 2])
def test_a_job_reports_its_parts_only_to_a_listener(start, event_file, monkeypatch, cores):
    snakemake = SimpleNamespace(log=["log"], rule="decide_dataset")
    calls = [partial(in_parallel, [int] * 3, 1)] * 4
    with job(snakemake):
        assert in_parallel(calls, cores) == [[0, 0, 0]] * 4
    expected = [JobProgress("decide_dataset", "log", done) for done in (0.25, 0.5, 0.75, 1)]
    assert list(events.receive(event_file)) == expected
    monkeypatch.delenv(events.EVENTS_FILE)
    with job(snakemake):
        in_parallel(calls, cores)
    assert not list(events.receive(event_file))


def test_a_half_written_event_waits_for_its_end(event_file):
    events.send(JobStarted("tune_run"))
    line = Path(event_file.name).read_bytes()
    with Path(event_file.name).open("ab", buffering=0) as writer:
        writer.write(line[:9])
        assert list(events.receive(event_file)) == [JobStarted("tune_run")]
        writer.write(line[9:])
        assert list(events.receive(event_file)) == [JobStarted("tune_run")]


def whole_run(start):
    reading = [JobStarted("read_table"), *["Warning: odd."] * 2, JobFinished("read_table")]
    tuning = [JobStarted("tune_run"), "chatter", JobProgress("tune_run", "log", 0.5)]
    tuning += [JobFinished("tune_run")]
    feed(Console(), "Warning: early.", start, *reading, *tuning, *tuning).close(0)


def test_without_a_terminal_a_stage_takes_one_line_and_the_log_has_the_rest(start, capsys):
    whole_run(start)
    lines = [line.partition(" (")[0] for line in capsys.readouterr().err.split("\n")]
    assert lines == ["Warning: early.", "Reading the data", "Warning: odd.", "Tuning", ""]
    log = Path("out", RUN_LOG).read_text()
    assert log.startswith("Warning: early.") and log.count("chatter") == 2


def test_a_terminal_gets_one_bar(start, monkeypatch):
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb") as reader, os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setenv("TERM", "xterm")
        whole_run(start)
        print("end", file=stream, flush=True)
        shown = b""
        while b"end" not in shown:
            shown += os.read(reader.fileno(), 1 << 16)
    assert shown.count(b"\n") == 3 and b"Warning: odd." in shown
    assert b"%|" in shown and b"chatter" not in shown


def test_the_output_is_shown_if_no_jobs_start_or_an_option_asks_for_it(start, capsys):
    feed(Console(), "Error: Another run is writing.").close(1)
    assert capsys.readouterr().err == "Error: Another run is writing.\n"
    assert not Path("out", RUN_LOG).exists()
    verbose = replace(start, shows_output=True)
    feed(Console(), verbose, JobStarted("tune_run"), "chatter", Failure("It failed.")).close(1)
    assert capsys.readouterr().err == "chatter\n"


def test_neither_the_log_nor_a_failure_holds_a_password(start, capsys):
    url = "https://me:se@cret@127.0.0.1/a?key=secret"
    feed(Console(), start, f"{url} -c 1", "base64//c2VjcmV0", Failure(url)).close(1)
    assert Path("out", RUN_LOG).read_text() == "https://127.0.0.1/a -c 1\nbase64//\n"
    assert "  https://127.0.0.1/a" in capsys.readouterr().err.splitlines()


def failure(start, capsys, error, *, stopped=False):
    log = Path("out/logs/tune_run/income/mine.log")
    log.parent.mkdir(parents=True)
    (old := log.with_stem("earlier")).write_text("Error: From an earlier run.")
    os.utime(old, (0, 0))
    console = feed(Console(), start)
    snakemake = SimpleNamespace(log=[log], rule="tune_run")
    with pytest.raises((SystemExit, KeyboardInterrupt)), job(snakemake):
        raise error
    capsys.readouterr()
    if stopped:
        console.stop()
    feed(console, Failure("A job failed.")).close(1)
    return capsys.readouterr().err.splitlines()


def test_bad_input_takes_one_line(start, capsys):
    assert failure(start, capsys, UserError("No rows.")) == ["Error: No rows.", WHERE]


def test_a_crash_shows_its_step_the_end_of_its_traceback_and_its_log(start, capsys):
    lines = failure(start, capsys, KeyError("rate"))
    assert lines[0] == "Error: The step tune_run/income/mine failed:" and len(lines) <= 11
    own = "Its log: out/logs/tune_run/income/mine.log"
    assert lines[-3:] == ["  KeyError: 'rate'", own, WHERE]


def test_a_run_that_the_user_stops_shows_no_error(start, capsys):
    lines = failure(start, capsys, KeyboardInterrupt(), stopped=True)
    assert lines[-2:] == ["Stopped. Run the same command again to go on.", WHERE]


def test_a_stop_while_snakemake_starts_shows_no_traceback(capsys):
    (console := Console()).stop()
    feed(console, "KeyboardInterrupt").close(-2)
    assert capsys.readouterr().err == "Stopped. Run the same command again to go on.\n"


def test_a_killed_process_of_a_job_points_to_memory(start, capsys):
    cause, log = failure(start, capsys, BrokenProcessPool())
    assert "run out of memory" in cause and log == WHERE


def answers_of(capsys, datasets, sites, *, synthetic=False):
    names = {"synthetic": synthetic, "measure": "accuracy", "objective": "sex", "text": "Why."}
    verdicts = {"verdict": "lean_join", "answer": "better", "answer_vs_local": "worse"}
    figures = {"n": 100, "alone": 0.5, "joined": 0.6, "low": 0, "high": 1}
    rows = [{"dataset": d, "client": f"c{i}", "gain": i} for d in datasets for i in range(sites)]
    for name in ("decision", "answers"):
        table = pd.DataFrame(rows).assign(**names, **verdicts, **figures)
        write_table(table, Path("out", "tables", f"{name}.csv"))
    print_results(Path("out"), has_grid=True)
    return capsys.readouterr().out


def test_the_demos_answers_name_the_dataset_and_leave_room_for_its_stages(start, capsys):
    text = answers_of(capsys, ["income", "employment"], 8, synthetic=True)
    assert "synthetic" in text and "Verdicts on employment: 8 lean join." in text
    assert ["employment", "c7"] in [line.split()[:2] for line in text.splitlines()]
    # Make itself prints three lines in a new checkout.
    assert len(text.splitlines()) + len(STAGES) + 3 <= 60


def test_of_200_sites_those_that_gain_most_and_least_are_listed(start, capsys):
    text = answers_of(capsys, ["data"], 200)
    listed = [line.split()[0] for line in text.splitlines() if line.endswith("lean join")]
    assert listed == [f"c{i}" for i in [*range(199, 189, -1), *range(9, -1, -1)]]
    assert "200 lean join" in text and "200 worse" in text and "out/tables/answers.csv" in text
    assert "synthetic" not in text and "Dataset" not in text


def test_part_of_a_study_gives_no_answers(start, capsys):
    print_made(replace(start, is_whole=False))
    assert capsys.readouterr().out == "Part of the study has run. Its files are in out\n"


@pytest.mark.parametrize("downloading", [1, 3600])
def test_the_downloads_pace_is_not_taken_for_that_of_the_rest(downloading):
    now = [0]
    progress = Progress({"download_state": 20, "tune_run": 10}, lambda: now[0])
    now[0] = downloading
    for _ in range(20):
        progress.finish("download_state")
    assert progress.seconds_left is None
    now[0] += 30
    progress.finish("tune_run")
    assert progress.seconds_left == pytest.approx(270)
