"""The generated pages are up to date, and the other files that describe the package agree."""

import re
import runpy
import tomllib

import pytest
import yaml
from workflows import ROOT

from fedbenefit.config.study import Study

PAGES = runpy.run_path(str(ROOT / "docs/tools/reference.py"))["pages"]


@pytest.fixture(scope="module")
def pages():
    return PAGES()


@pytest.mark.parametrize("name", ["commands.md", "keys.md", "api.md"])
def test_a_generated_page_is_up_to_date(pages, name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == pages[name], "run `make reference`"


def test_the_keys_page_has_every_key_of_the_schema(pages):
    listed = re.findall(r"^\| `([^`]+)` \|", pages["keys.md"], re.MULTILINE)
    sections = [schema := Study.model_json_schema(), *schema["$defs"].values()]
    known = {name for section in sections for name in section["properties"]}
    assert known <= {part for key in listed for part in key.split(".")}
    assert "| `tuning.trials` | `50` | " in pages["keys.md"]


def test_the_package_and_its_citation_have_the_changelogs_version():
    latest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)[1]
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == latest
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == latest
