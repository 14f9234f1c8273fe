"""How far a run has come, and the bar that shows it."""

import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stderr
from typing import Self

# Each stage's rules, with a job's usual seconds of one core. Only their ratios count.
STAGES: dict[str, dict[str, float]] = {
    "Downloading": {"download_state": 3, "download_table": 1, "download_source": 3},
    "Reading the data": {
        **dict.fromkeys(["generate_state", "extract_state", "bias_state"], 0.3),
        **dict.fromkeys(["encode_dataset", "choose_objectives", "tabulate_survey"], 0.3),
        "load_release": 0.05,
        "read_table": 1,
        "gather_rows": 2,
    },
    "Training alone": {"train_alone": 5},
    "Tuning": {"tune_run": 2, "tune_cell": 6},
    "Training together": {"train_together": 0.6, "find_stable": 10, "run_repeat": 3},
    "Deciding": {"decide_dataset": 15, "challenge_alone": 10},
    "Making tables": {
        **dict.fromkeys(["tabulate_data", "tabulate_tuning", "tabulate_answers"], 0.5),
        **dict.fromkeys(["judge_claims", "compare_published", "compare_studies"], 0.5),
        **dict.fromkeys(["evaluate_runs", "tabulate_sweep", "tabulate_cells"], 2),
    },
    "Drawing figures": {"draw_figure": 1.5},
    "Writing the report": {"write_sites": 1, "write_report": 1.5},
}
_SECONDS = {rule: seconds for rules in STAGES.values() for rule, seconds in rules.items()}


class Progress:
    """The share of the work that is done, and the time left, given the jobs to run by rule."""

    def __init__(
        self, job_counts: Mapping[str, int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.left, self.running = Counter(job_counts), Counter[str]()
        self.shares: dict[str, dict[str, float]] = defaultdict(dict)
        self.total, self.stage = _work(job_counts), ""
        self._clock, self._began, self._expected = clock, clock(), 0.0
        self._paced_from = (0.0, 0.0)  # the time, and the share done

    def start(self, rule: str) -> None:
        self.running[rule] = min(self.running[rule] + 1, self.left[rule])  # It may be a retry.
        busy = (name for name, rules in STAGES.items() if any(map(self.running.get, rules)))
        self.stage = next(busy, self.stage)

    def advance(self, rule: str, job: str, done: float) -> None:
        # A job has work before and after its parts, and may count a second lot of them.
        shares = self.shares[rule]
        shares[job] = max(shares.get(job, 0), 0.25 + 0.7 * done)
        self._expect()

    def finish(self, rule: str) -> None:
        self.left -= Counter([rule])
        self.running -= Counter([rule])
        if shares := self.shares[rule]:
            del shares[max(shares, key=shares.__getitem__)]
        # Downloads take hours or, from the cache, no time. Neither is the pace of the rest.
        if rule in STAGES["Downloading"] and not self.left[rule]:
            self._paced_from = (self.elapsed, self.done)
        self._expect()

    @property
    def elapsed(self) -> float:
        return self._clock() - self._began

    @property
    def done(self) -> float:
        """From 0 to 1."""
        return min(1 - (_work(self.left) - self._under_way()) / self.total, 1)

    @property
    def seconds_left(self) -> float | None:
        """Counts down between two steps, and up again while a step is overdue."""
        _, before = self._paced_from
        if self.done <= before + 0.05 * (1 - before):
            return None
        hoped = self.done + max(_work(self.running) - self._under_way(), 0) / 2 / self.total
        return max(self._expected, self._ending(hoped)) - self.elapsed

    def _under_way(self) -> float:
        return _work({rule: sum(shares.values()) for rule, shares in self.shares.items()})

    def _expect(self) -> None:
        self._expected = self._ending(self.done)

    def _ending(self, done: float) -> float:
        """The whole run's time, if this much is done by now."""
        then, before = self._paced_from
        return then + (self.elapsed - then) * (1 - before) / (done - before) if done > before else 0


def _work(jobs: Mapping[str, float]) -> float:
    return sum(_SECONDS.get(rule, 0.1) * count for rule, count in jobs.items())


def in_words(seconds: float | None) -> str:
    """No more exactly than it is known."""
    if seconds is None:
        return ""
    if seconds < 5:
        return "a few seconds left"
    if seconds < 90:
        return f"about {5 * round(seconds / 5)} s left"
    if seconds < 90 * 60:
        return f"about {seconds / 60:.0f} min left"
    return f"about {seconds / 3600:.1f} h left"


class StageLines:
    """For a file or a notebook: one line when a stage first begins."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self._shown = progress, {""}

    def refresh(self) -> None:
        if (stage := self.progress.stage) not in self._shown:
            self._shown.add(stage)
            left = in_words(self.progress.seconds_left)
            self.print(f"{stage} ({self.progress.done:.0%} done, {left})" if left else stage)

    def print(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Bar(StageLines):
    def __init__(self, progress: Progress) -> None:
        from tqdm import tqdm
        from tqdm.contrib import DummyTqdmFile

        tqdm.monitor_interval = 0  # No thread, since this process may fork.
        self.progress = progress
        self._bar = tqdm(
            total=1,
            desc="Starting",
            bar_format="{desc:<18} {percentage:3.0f}%|{bar}| {elapsed}{postfix:<21}",
            # A terminal that nobody has given a size reports 0 by 0.
            dynamic_ncols=os.get_terminal_size(sys.stderr.fileno()).columns > 0,
            ncols=79,
            nrows=24,
            miniters=0,
            postfix="",
            leave=False,
        )
        # Whatever is printed meanwhile goes above the bar.
        self._redirection = ExitStack()
        self._redirection.enter_context(redirect_stderr(DummyTqdmFile(sys.stderr)))

    def refresh(self) -> None:
        self._bar.set_description_str(self.progress.stage or "Starting", refresh=False)
        self._bar.set_postfix_str(in_words(self.progress.seconds_left), refresh=False)
        self._bar.n = max(self.progress.done, 0)
        self._bar.update(0)

    def close(self) -> None:
        self._redirection.close()
        self._bar.close()


def display(progress: Progress) -> StageLines:
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return Bar(progress) if can_redraw else StageLines(progress)
