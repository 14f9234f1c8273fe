"""MkDocs hooks that bring the README, and other files outside docs/, into the site.

In the repository, docs/ lies one level under those files. On the site, all are side by side.
"""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
OUTSIDE = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "CITATION.cff", "LICENSE")
OUTSIDE += ("deploy/*", "results/reference/*")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in (path for pattern in OUTSIDE for path in ROOT.glob(pattern)):
        name = path.relative_to(ROOT).as_posix().replace("README.md", "index.md")
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    for old, new in (("](../README.md", "](index.md"), ("](../", "]("), ("](docs/", "](")):
        markdown = markdown.replace(old, new)
    return markdown
