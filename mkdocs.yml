# `make docs` builds this site into build/site.
site_name: fedbenefit
site_dir: build/site
use_directory_urls: false # so that the pages open from disk
exclude_docs: tools/
hooks: [docs/tools/hooks.py]
strict: true
validation:
  nav: {omitted_files: warn}
  links: {anchors: warn, absolute_links: warn, unrecognized_links: warn}

theme:
  name: material
  font: false # no request to another site
  features: [content.code.copy, navigation.sections, navigation.footer, toc.integrate]
markdown_extensions:
  - sane_lists
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorials:
      - tutorial.md
      - own-methods.md
  - How-to guides:
      - install.md
      - decision.md
      - own-data.md
      - python.md
      - flower.md
      - deployment.md
      - workflow.md
      - configuration.md
      - slurm.md
      - sweeps.md
      - CONTRIBUTING.md
  - Explanation:
      - report.md
      - privacy.md
      - statistics.md
      - methods.md
      - verdicts.md
      - reproduction.md
      - extended.md
      - when-joining-pays.md
      - benchmark.md
      - performance.md
      - architecture.md
  - Reference:
      - glossary.md
      - commands.md
      - keys.md
      - api.md
      - figures.md
      - data.md
      - CHANGELOG.md
