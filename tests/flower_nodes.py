"""A decision across nodes, in process: the real options, wire and memory, but no SuperLink."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pandas as pd

from fedbenefit.cli import build_parser
from fedbenefit.cli.flower.decide import task_of
from fedbenefit.cli.flower.node import node_config_of
from fedbenefit.core.csvfiles import read_table
from fedbenefit.flower.absent import Lost
from fedbenefit.flower.answers import answer
from fedbenefit.flower.decision import decide
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.sent import record
from fedbenefit.flower.wire import pack, unpack


class Stop(Exception):
    """Ends a run early."""


def node(file, name, *options):
    out = ["--out", str(Path(file).parent / name)]
    words = ["flower", "node", str(file), "--client", name, *out, *options]
    return node_config_of(build_parser().parse_args(words))


def nodes_of(rows, client, folder, *options):
    """One file and one node for each value of the column `client`."""
    sites = {}
    for name, own in rows.groupby(client):
        own.drop(columns=client).to_csv(folder / f"{name}.csv", index=False)
        sites[str(name)] = node(folder / f"{name}.csv", str(name), *options)
    return sites


def for_operators(options):
    """Those of the server's options that each node must be given too."""
    pairs = (pair for pair in pairwise(options) if pair[0] in ("--time", "--weight"))
    return [word for pair in pairs for word in pair]


def federate(sites, out, *options, until="", is_lost=lambda name, question: False):
    """Returns each round, as the question and each site's request and answer.

    The run ends before the first of the questions in `until`.
    """
    words = ["flower", "decide", "--insecure", "--superlink", "127.0.0.1:1", "--out", str(out)]
    names, task = task_of(
        build_parser().parse_args([*words, "--clients", ",".join(sites), *options])
    )
    rounds = []

    def ask(question, requests, optional=()):
        if question.__name__ in until.split():
            raise Stop
        rounds.append((question.__name__, {}))
        for name, request in requests.items():
            if is_lost(name, question.__name__):
                assert name in optional
                found = Lost("has lost its connection")
            else:
                site = NodeConfig.from_json(sites[name].to_json())
                found = answer(site, question.__name__, pack(request))
                record(site, question.__name__, found)
            rounds[-1][1][name] = request, unpack(pack(found))
        return {name: unpack(pack(found)) for name, (_, found) in rounds[-1][1].items()}

    with suppress(Stop):
        decide(unpack(pack(task)), names, ask)
    return rounds


def decided(folder):
    return read_table(Path(folder) / "tables" / "decision.csv").set_index("client")


def two_large_and_six_tiny(real_data):
    """Hospitals of the stroke trial, with the column `site`."""
    rows = pd.read_csv(real_data / "consortia" / "stroke_trial.csv", dtype=str)
    rows = rows[~rows["OCCODE"].isin(["0", "9"])].drop(columns=["COUNTRY", "ID14"])
    sizes = rows["HOSPNUM"].value_counts().sort_index().sort_values(kind="stable")
    chosen = [*sizes.index[-2:], *sizes[sizes < 30].index[-6:]]
    rows = rows[rows["HOSPNUM"].isin(chosen)]
    return rows.assign(site="h" + rows["HOSPNUM"]).drop(columns="HOSPNUM")
