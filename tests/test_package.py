"""The wheel, installed away from the checkout, and the files that describe environments."""

import os
import re
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from workflows import ROOT, STARTUP, Outcome, call

from fedbenefit.config.loading import workflow_folder
from fedbenefit.workflow.job import RUN_LOG

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], ROOT)
    (file,) = folder.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A new environment with the wheel, which borrows the dependencies of this one."""
    folder = tmp_path_factory.mktemp("installed") / "own venv"
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    call([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], folder)
    # The .pth files of a folder named in one are not read, so the checkout stays off the path.
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def test_the_wheel_carries_the_workflow_and_the_package_data(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    bundled = ["Snakefile", "config.yaml", "envs/*.*", "profiles/*/*", "rules/*.smk"]
    bundled += ["rules/captions/*", "scripts/*.py", "studies/*.yaml"]
    for file in (file for pattern in bundled for file in ROOT.glob(pattern)):
        assert f"fedbenefit/bundle/{file.relative_to(ROOT)}" in names
    for file in ROOT.glob("src/fedbenefit/**/*.*"):
        assert file.relative_to(ROOT / "src").as_posix() in names or "__pycache__" in file.parts
    assert "snakemake_logger_plugin_fedbenefit/__init__.py" in names
    assert not [name for name in names if "__pycache__" in name or "results/" in name]


def test_the_installed_command_plans_the_demo_and_runs_jobs(installed, again):
    folder = again.folder
    env = os.environ | {"PYTHONPATH": str(STARTUP), "PATH": os.defpath}
    probe = "import sys, fedbenefit.config.loading as l\n"
    probe += "print(l.workflow_folder(), *sys.path, sep='\\n')"
    paths = call([installed / "bin" / "python", "-c", probe], folder, env=env).output.splitlines()
    assert Path(paths[0]).is_relative_to(installed)
    assert str(ROOT / "src") not in paths

    run = [installed / "bin" / "fedbenefit", "run"]
    planned = call([*run, "demo", "--dry-run"], folder, env=env).jobs
    assert {"write_report", *(f"draw_figure/fig{n:02}" for n in range(1, 20))} <= planned

    (again.results() / "report.html").unlink()
    call([*run, "study.yaml", "--allowed-rules", "write_report", "all"], folder, env=env)
    assert Outcome(0, (again.results() / RUN_LOG).read_text()).jobs == {"write_report"}
    assert "PUFFLE" in (again.results() / "report.html").read_text(encoding="utf-8")


def test_an_editable_install_runs_the_checkout():
    assert workflow_folder().samefile(ROOT)


@pytest.mark.parametrize("study", ["demo", "corrected"])
def test_snakemake_lint_is_clean(study, tmp_path):
    command = [sys.executable, "-m", "snakemake", "--lint", "--snakefile", ROOT / "Snakefile"]
    call([*command, "--configfile", ROOT / "studies" / f"{study}.yaml"], tmp_path)


def test_the_pins_and_the_conda_environment_cover_the_dependencies():
    def by_name(lines):
        return {canonicalize_name(r.name): r.specifier for r in map(Requirement, lines)}

    needed = by_name([*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["slurm"]])
    lines = (ROOT / "envs" / "requirements.txt").read_text().splitlines()
    pins = by_name(line for line in lines if line and not line.startswith("#"))
    for name, allowed in needed.items():
        (pin,) = pins[name]
        assert pin.version in allowed, name

    *conda, pip = yaml.safe_load((ROOT / "envs" / "environment.yaml").read_text())["dependencies"]
    offered = by_name(re.sub(r"-base\b", "", line) for line in [*conda, *pip["pip"]])
    assert {name: offered.get(name) for name in needed} == needed
