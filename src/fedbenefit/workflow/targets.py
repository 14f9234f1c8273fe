"""Files to make, as users name them: by any path that leads into the result folder."""

from pathlib import Path

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.workflow.layout import Layout


def normalise_target(target: str, plan: Layout) -> str:
    """Snakemake matches a target by its spelling, so it must be given the rules' own."""
    if "/" not in target:
        return target
    given = Path(target).expanduser()
    file, folder = given.parent.resolve() / given.name, plan.study.folder.resolve()
    if file.parent == folder / "figures" and file.name != "README.txt":
        _check_figure(file, plan)
    if file.is_relative_to(folder):
        return plan.path(file.relative_to(folder).as_posix())
    if file.parent.name == "figures" and file.suffix in (".pdf", ".png"):
        raise UserError(
            f"{target} is not a figure of the study {plan.study.name}, whose figures go to "
            f"{folder / 'figures'}. Name the study that it belongs to: "
            f"fedbenefit run STUDY {target}"
        )
    return target


def _check_figure(file: Path, plan: Layout) -> None:
    if not plan.figures:
        raise UserError("The study has no figures, because its `methods` are empty. List some.")
    if file.stem not in plan.figures:
        reason = plan.left_out.get(file.stem) or suggest(file.stem, plan.figures)
        raise UserError(f"There is no {file.stem}. {reason}")
    if file.suffix not in (".pdf", ".png"):
        raise UserError(f"A study draws {file.stem}.pdf and {file.stem}.png. Ask for one of them.")
