"""Small sites contribute across machines, and the server can read only their group's total."""

import itertools
import json
import shutil
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from flower_nodes import decided, federate, for_operators, node, nodes_of
from scipy.stats import chisquare, kstest

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.decision.federation.group_columns import count_columns, group_facts, sum_moments
from fedbenefit.flower import masking, own_rows, sums
from fedbenefit.flower.absent import Declined
from fedbenefit.flower.answers import answer
from fedbenefit.flower.keys import read_public_keys
from fedbenefit.flower.memory import folder_of
from fedbenefit.flower.wire import pack

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SIZES = {"north": 150, "south": 110, "a": 26, "b": 22, "c": 18, "d": 14, "e": 9, "f": 3}
TINY = list("abcdef")
OUTCOMES = {
    "binary": (["--label", "ill", "--ignore", "cost,days"], {"label": "ill"}),
    "number": (
        ["--label", "cost", "--outcome", "number", "--ignore", "ill,days"],
        {"label": "cost", "outcome": "number"},
    ),
    "survival": (
        ["--label", "ill", "--time", "days", "--horizon", "60", "--ignore", "cost"],
        {"label": "ill", "time": "days", "horizon": 60},
    ),
}
ASKED = OUTCOMES["binary"][0]


def patients(sizes=SIZES):
    rng, n = np.random.default_rng(0), sum(sizes.values())
    dose, ward = rng.normal(5, 2, n).round(2), rng.choice(["eyes", "lung", "skin"], n)
    signal = (dose - 5) / 2 + (ward == "lung")
    return pd.DataFrame(
        {
            "site": np.repeat([*sizes], [*sizes.values()]),
            "dose": dose,
            "ward": ward.astype(object),
            "ill": (signal + rng.normal(size=n) > 0.3) * 1,
            "cost": (9000 + 2000 * (signal + rng.normal(size=n))).round(),
            "days": (1 + 80 * rng.exponential(np.exp(-signal))).round(),
        }
    )


def on_one_machine(rows, **options):
    unused = {"ill", "cost", "days"} - set(options.values())
    results = fedbenefit.decide(rows.drop(columns=unused), client="site", **options)
    return results.tables["decision"].set_index("client")


def assert_same(folder, pooled):
    own = pd.concat(decided(folder / name) for name in pooled.index)
    assert own["verdict"].tolist() == pooled["verdict"].tolist()
    assert own["contributed"].all() and pooled["contributed"].all()
    for column in ("gain", "expected_gain"):
        np.testing.assert_allclose(
            own[column].astype(float), pooled[column].astype(float), atol=1e-3
        )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("group"), patients()
    rows.loc[rows["site"] == "f", "dose"] = [4.0, 9999.0, 6.0]
    rows.loc[rows["site"].eq("e").idxmax(), "ward"] = "leprosy"
    sites = nodes_of(rows, "site", folder)
    rounds = federate(sites, folder / "server", *ASKED)
    return SimpleNamespace(folder=folder, rows=rows, rounds=rounds)


@pytest.fixture
def sites(tmp_path):
    return nodes_of(patients(), "site", tmp_path)


def test_all_contribute_and_get_the_answers_of_one_machine(run):
    assert_same(run.folder, on_one_machine(run.rows, label="ill"))
    encoding = dict(run.rounds)["local_statistics"]["a"][0]["encoding"]
    sane = run.rows["dose"][run.rows["dose"] < 99]
    assert encoding[0]["offset"] == pytest.approx(sane.mean(), abs=0.01)
    assert encoding[0]["scale"] == pytest.approx(sane.std(ddof=0), abs=0.01)


@pytest.mark.parametrize("outcome", ["number", "survival"])
def test_so_they_do_for_the_other_outcomes(tmp_path, outcome):
    asked, options = OUTCOMES[outcome]
    sites = nodes_of(patients(), "site", tmp_path, *for_operators(asked))
    federate(sites, tmp_path / "server", *asked)
    assert_same(tmp_path, on_one_machine(patients(), **options))


def test_without_a_large_site_the_server_declares_the_levels(tmp_path):
    rows = patients({f"s{i}": 12 for i in range(8)})
    sites = nodes_of(rows, "site", tmp_path)
    with pytest.warns(UserWarning, match="Declare the names with --levels"):
        federate(sites, tmp_path / "server", *ASKED, until="member_count")
    rounds = federate(sites, tmp_path / "server", *ASKED, "--levels", "Ward=eyes,lung,skin,none")
    assert_same(tmp_path, on_one_machine(rows, label="ill"))
    encoding = dict(rounds)["local_statistics"]["s0"][0]["encoding"]
    assert encoding[-1]["levels"] == ["eyes", "lung", "skin"]
    for text, message in (("dose=1,2", "do not read as a category"), ("ward", "takes COLUMN=A,B")):
        with pytest.raises(UserError, match=message):
            federate(sites, tmp_path / "server", *ASKED, "--levels", text)


def flat(values):
    return np.concatenate([np.ravel(each) for each in vars(values).values()])


def test_every_message_of_a_small_site_is_masked_or_holds_no_sum(run):
    words = {name: [] for name in TINY}
    for question, messages in run.rounds:
        for name in messages.keys() & TINY:
            found = messages[name][1]
            if question in sums.QUESTIONS:
                assert isinstance(found, masking.Share)
                words[name].append(flat(found.masked))
            elif question == "summary":
                dose = found.columns["dose"]
                assert "leprosy" not in str(found) and (found.positives or 0) % 10 == 0
                assert dose.get("mean", 0) % 0.25 == 0 and ("mean" in dose) == (SIZES[name] > 10)
            else:
                assert question in ("survey", "mask_key", "assessment", "conclusion")
    for own in map(np.concatenate, words.values()):
        assert own.dtype == np.uint64 and len(np.unique(own)) == len(own) > 1000
        # The masks are fresh in each run of this test, so it must fail by chance next to never.
        assert kstest(own / 2.0**64, "uniform").pvalue > 1e-9
        assert chisquare(np.bincount(own.view(np.uint8))).pvalue > 1e-9


def test_only_the_whole_group_decodes(run):
    small = run.rows[run.rows["site"].isin(TINY)]
    by_class = masking.total(share for _, share in dict(run.rounds)["group_size"].values()).by_class
    assert by_class.tolist() == np.bincount(small["ill"]).tolist()
    messages = dict(run.rounds)["local_statistics"]
    shares = [messages[name][1] for name in TINY]
    assert np.abs(flat(masking.total(shares))).max() < 1000
    for size in range(1, len(TINY)):
        for some in itertools.combinations(shares, size):
            assert np.median(np.abs(flat(masking.total(some)))) > 1e9


@dataclass(frozen=True)
class Values:
    values: np.ndarray


def members(n):
    keys = {str(i): masking.new_private_key() for i in range(n)}
    public = {name: masking.public_key_of(key) for name, key in keys.items()}
    return [masking.Member(name, key, public) for name, key in keys.items()]


@pytest.mark.parametrize("n", [3, 7])
def test_a_total_is_exact_up_to_the_limit_and_refused_beyond_it(n):
    group, rng, limit = members(n), np.random.default_rng(n), 2.0**38 / n
    parts = rng.normal(size=(n, 200)) * 10.0 ** rng.integers(-6, 9, 200)
    parts[:, :2] = np.array([1, -1]) * limit * (1 - 1e-9)
    shares = [member.share(Values(own), "a", "") for member, own in zip(group, parts, strict=True)]
    np.testing.assert_allclose(masking.total(shares).values, parts.sum(0), 1e-14, n * 2.0**-24)
    for value in (limit, -limit, 2.0**40, 1e300, np.inf, np.nan):
        with pytest.raises(Refusal, match="too large to be masked"):
            group[0].share(Values(np.array([0, value])), "b", "")


def test_masks_do_not_cancel_if_the_members_get_different_questions():
    shares = [m.share(Values(np.zeros(9)), c, "") for m, c in zip(members(3), "aab", strict=True)]
    assert np.median(np.abs(masking.total(shares).values)) > 1e9


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (2019, 2), (3e9, 1e9), (2e-9, 1e-9), (-40, 3)])
def test_masked_moments_give_the_mean_and_spread_in_any_unit(mean, sd):
    values, kinds = np.random.default_rng(0).normal(mean, sd, 60), {"x": "number"}
    parts, group = [pd.DataFrame({"x": own}) for own in np.split(values, 4)], members(4)

    def total(question, *more):
        answers = (question(rows, kinds, *more) for rows in parts)
        return masking.total(
            m.share(a, str(question), "") for m, a in zip(group, answers, strict=True)
        )

    counts = total(count_columns, {})
    facts = group_facts(kinds, {}, counts, total(sum_moments, counts.bounds(10), 60), 60, 10)["x"]
    assert [facts["mean"], facts["sd"]] == pytest.approx(
        [values.mean(), values.std()], abs=sd / 100
    )


def test_a_group_with_one_informative_member_sends_only_that_count(tmp_path):
    rows = patients()
    rows.loc[rows["site"].isin(TINY[1:]), "ill"] = 0
    sites = nodes_of(rows, "site", tmp_path)
    rounds = federate(sites, tmp_path / "server", *ASKED, until="assessment")
    assert [q for q, messages in rounds if "a" in messages][2:] == ["mask_key", "member_count"]
    counted = dict(rounds)["member_count"]
    shares = {"member_count": {name: share for name, (_, share) in counted.items()}}
    with pytest.raises(Refusal, match="group is too small"):
        answer(sites["a"], "group_size", pack(counted["a"][0] | {"round": 99, "shares": shares}))


@pytest.fixture(scope="module")
def _fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    sites = nodes_of(patients(), "site", folder)
    rounds = federate(sites, folder / "server", *ASKED, until="assessment")
    return sites["a"], *dict(rounds)["local_statistics"]["a"]


@pytest.fixture
def member(_fitted, tmp_path):
    """A copy of the node "a" just after the fit, with its last request and answer."""
    site, request, share = _fitted
    return replace(site, folder=str(shutil.copytree(site.folder, tmp_path / "a"))), request, share


def test_a_member_takes_no_count_on_the_servers_word(member):
    site, request, share = member
    inflated = replace(request["counts"], by_slot=request["counts"].by_slot + 100)
    again = answer(site, "local_statistics", pack(request | {"counts": inflated}))
    assert pack(again) == pack(share)
    counted = request["shares"]["group_counts"]
    masked = replace(counted["b"].masked, by_slot=counted["b"].masked.by_slot + np.uint64(2**31))
    for forged in (
        {**counted, "b": replace(counted["b"], masked=masked)},
        {name: counted[name] for name in "abc"},
        request["shares"]["group_size"],
    ):
        shares = {**request["shares"], "group_counts": forged}
        with pytest.raises(Refusal, match="members did not send"):
            answer(site, "local_statistics", pack(request | {"shares": shares}))


def test_a_member_sends_nothing_unmasked_or_in_too_small_a_group(member):
    site, request = member[0], member[1] | {"run": "another"}
    own = answer(site, "mask_key", pack({"run": "another"}))
    for group, message in (
        (None, "unless they are masked"),
        ({"a": own, "b": request["group"]["b"]}, "needs 3 members"),
        (dict.fromkeys("abc", own), "needs 3 members"),
        (request["group"], "lacks its own key"),
    ):
        with pytest.raises(Refusal, match=message):
            answer(site, "local_statistics", pack(request | {"group": group}))


def test_a_group_keeps_to_its_strictest_members_cell_size(sites, tmp_path):
    sites["c"] = replace(sites["c"], min_cell=20)
    rounds = dict(federate(sites, tmp_path / "server", *ASKED, until="assessment"))
    cells = {name: m[0]["config"].min_cell for name, m in rounds["local_statistics"].items()}
    assert cells == {"north": 10, "south": 10} | dict.fromkeys(TINY, 20)
    request = rounds["member_count"]["c"][0]
    lax = request | {"round": 99, "config": replace(request["config"], min_cell=10)}
    with pytest.raises(Refusal, match="minimum cell size of 20"):
        answer(sites["c"], "member_count", pack(lax))


def test_a_node_that_restarts_never_reuses_a_mask(member):
    site, request, share = member
    own_rows._last.clear()

    def ask(**changes):
        return answer(site, "local_statistics", pack(request | changes))

    assert pack(ask()) == pack(share)
    with pytest.raises(Refusal, match="changed the question of round"):
        ask(point=(request["point"][0] / 2, request["point"][1]))
    with pytest.raises(Refusal, match="went back"):
        ask(round=request["round"] - 1)
    assert (flat(ask(round=request["round"] + 1).masked) != flat(share.masked)).all()
    for file in folder_of(site).glob("run-*"):
        file.unlink()
    assert ask() == Declined("has lost its key for this run")


@pytest.mark.parametrize("when", ["mask_key", "column_moments", "local_statistics"])
def test_a_group_that_loses_a_member_is_dropped_and_named(sites, tmp_path, when):
    rounds = federate(
        sites,
        tmp_path / "server",
        *ASKED,
        is_lost=lambda name, question: (name, question) == ("b", when),
        until="" if when == "local_statistics" else "assessment",
    )
    assert dict(rounds)["local_statistics"].keys() == {"north", "south"}
    if when == "local_statistics":
        table = decided(tmp_path / "server")
        assert set(table.index) == SIZES.keys() - {"b"}
        assert set(table.index[table["contributed"]]) == {"north", "south"}
        for file in ("warnings.txt", "tables/data_checks.csv"):
            text = (tmp_path / "server" / file).read_text()
            assert "The group of 'a', 'b', 'c', 'd', 'e'" in text and "'b' has lost its" in text


def test_a_node_declines_an_overlapping_group_unless_its_operator_agrees(sites, tmp_path):
    def senders(sites):
        rounds = federate(sites, tmp_path / "server", *ASKED, until="local_statistics")
        sent = ((name, m[1]) for _, messages in rounds for name, m in messages.items())
        return {name for name, found in sent if isinstance(found, masking.Share)}

    assert senders(sites) == senders(sites) == set(TINY)
    del sites["f"]
    assert senders(sites) == set()
    assert senders({n: replace(s, allow_new_group=True) for n, s in sites.items()}) == set("abcde")


def test_a_site_that_was_in_a_group_declines_to_send_its_own_sums(sites, tmp_path):
    federate(sites, tmp_path / "server", *ASKED, "--min-cell", "60", until="assessment")
    rounds = federate(sites, tmp_path / "server", *ASKED, until="assessment")
    (found,) = (m["south"][1] for q, m in rounds if q in sums.QUESTIONS and "south" in m)
    assert "--allow-new-group" in found.reason


def write_key(file):
    key = ec.generate_private_key(ec.SECP384R1())
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    file.with_name(f"{file.name}.pub").write_bytes(public)
    return str(file)


def test_a_node_joins_only_the_members_whose_keys_it_has_pinned(sites, tmp_path):
    keys = {name: write_key(tmp_path / f"{name}.key") for name in sites}
    for name, site in sites.items():
        sites[name] = node(site.data, name, "--key", keys[name], "--peers", str(tmp_path))
    rounds = federate(sites, tmp_path / "server", *ASKED, until="group_size")
    assert isinstance(dict(rounds)["member_count"]["a"][1], masking.Share)
    stranger = write_key(tmp_path / "stranger")
    without_b = {name: key for name, key in sites["a"].peers.items() if name != "b"}
    for name, change, message in (
        ("b", {"key": stranger}, "for 'b' is not signed"),
        ("b", {"key": ""}, "for 'b' is not signed"),
        ("a", {"peers": without_b}, "has no key of 'b'"),
    ):
        with pytest.raises(Refusal, match=message):
            federate(sites | {name: replace(sites[name], **change)}, tmp_path / "server", *ASKED)


def test_a_folder_of_keys_is_checked_at_the_start(tmp_path):
    with pytest.raises(UserError, match=r"no \.pub file"):
        read_public_keys(tmp_path)
    (tmp_path / "a.key.pub").write_text("ssh-ed25519 AAAA")
    with pytest.raises(UserError, match="not a public ECDSA key"):
        read_public_keys(tmp_path)


def test_a_dry_run_names_all_that_a_small_site_sends_and_remembers_nothing(sites, capsys):
    site = sites["a"]
    assert (
        main(["flower", "node", site.data, "--client", "a", "--out", site.out, "-n", *ASKED]) == 0
    )
    shown = capsys.readouterr().out
    for words in ("masked sums", "sums for the intercept", "rounded z", "β", "learning curve"):
        assert words in shown
    assert not list(folder_of(site).iterdir())


def test_the_key_for_the_masks_is_gone_after_the_run(run):
    (file,) = (run.folder / "a" / ".memory").glob("run-*")
    assert json.loads(file.read_text())["private_key"] == ""
