"""`flower node --dry-run`: the messages that a site would send, made as in a real run."""

from collections.abc import Iterator
from dataclasses import replace

from fedbenefit.core.rows import width_of
from fedbenefit.data.inputs import decision_config
from fedbenefit.decision.federation.disclosure import merged_encoding
from fedbenefit.decision.results import sent_fields
from fedbenefit.flower import deciding
from fedbenefit.flower.decision import settled
from fedbenefit.flower.jobs import Decide
from fedbenefit.flower.sent import as_json
from fedbenefit.flower.site import Site


def preview(site: Site) -> Iterator[str]:
    # As if the server had asked with these options, but for the one that it may not set.
    flags = site.options
    site = replace(site, options={"extra_headers": flags.get("extra_headers")})
    yield f"Nothing is sent now. With a minimum cell size of {site.cell}, this would leave:"
    yield f"\n1. The name {site.client!r}, and the version of fedbenefit."
    survey = deciding.survey(site, flags, site.cell)
    yield "\n2. The columns' names and types:"
    yield from (f"   {key}: {as_json(value)}" for key, value in survey.items())
    task = Decide(flags=flags, keys={"decision": {"min_cell": site.cell}}, objectives={}, out="")
    config = decision_config(settled(task, {site.client: survey}, lambda text: None), "data")
    summary = deciding.summary(site, flags, config)
    yield "\n3. The counts, levels and scales that are not too small to give:"
    yield f"   rows: {as_json(summary.n)}, positive: {as_json(summary.positives)}"
    yield from (f"   {name}: {as_json(facts)}" for name, facts in summary.columns.items())
    if summary.contributes:
        width = width_of(merged_encoding({site.client: summary}, config.kinds))
        yield (
            "\n4. In each round of training, for each shared model, sums over all rows: a loss, an "
            f"intercept, a gradient of about {width} numbers, and a Hessian of that size squared. "
            "They have no entry for a level or bin under the cell size."
        )
    else:
        yield "\n4. No sums for training, as the site has too few rows. It still gets its answer."
    if site.private or summary.n is None:
        yield "\n5. Nothing of its answer: the server sees the verdict 'withheld'."
    else:
        names = ", ".join(sent_fields())
        yield f"\n5. Of its answer, with estimates rounded: {names}. --private keeps these here."
