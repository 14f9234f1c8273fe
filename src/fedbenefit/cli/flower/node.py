"""`fedbenefit flower node`: start a site's SuperNode."""

import argparse
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import add_subcommand, check_options, exec_program, flower_home
from fedbenefit.cli.options import add_column_options, whole_number
from fedbenefit.cli.study_keys import flag_of
from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.core.names import slug


def add_command(commands: Any) -> None:
    node = add_subcommand(commands, "node", _node, "at a client: start a SuperNode on its own file")
    node.add_argument("data", type=Path, metavar="DATA", help="a table in a format of `decide`")
    node.add_argument("--client", required=True, help="its name in the federation")
    node.add_argument("--key", type=Path, help="its private key")
    node.add_argument(
        "--allow-method",
        action="append",
        default=[],
        metavar="FILE.py:CLASS",
        help="your copy of a method that is not built in and that it may run. Spell it as in the "
        "server's `use`; the path starts from the folder where each command runs",
    )
    add = node.add_argument
    add("--out", type=Path, metavar="DIR", help="for its own answer, models and sent.jsonl")
    add(
        "--min-cell",
        type=whole_number,
        metavar="N",
        help="name no level and send no count of under N people (default: 10). In a decision, "
        "the larger of this and the server's holds",
    )
    add("--private", action="store_true", help="keep its answer to itself; needs --out")
    add(
        "-n",
        "--dry-run",
        action="store_true",
        help="print what would leave, and send nothing. Add the server's --label and --sensitive",
    )
    add("--label", metavar="COL", help="for a dry run, or if the server's has another name here")
    add = node.add_argument_group("limits on what it is asked").add_argument
    add(
        "--peers",
        type=Path,
        metavar="DIR",
        help="the other sites' public keys, as NAME.key.pub. It then joins only groups of those",
    )
    add(
        "--max-rounds",
        type=whole_number,
        metavar="N",
        help="how many different questions of a decision it answers in 24 hours (default: 500)",
    )
    add(
        "--allow-similar-rows",
        action="store_true",
        help="answer though its rows differ from an earlier run's by under --min-cell people",
    )
    add("--allow-new-group", action="store_true", help="send sums in another group than before")
    add("--decide-only", action="store_true", help="refuse `flower run`, which masks nothing")
    add_column_options(node)


def node_config_of(options: argparse.Namespace) -> Any:
    from fedbenefit.flower.node_config import DEFAULT_MAX_ROUNDS, READ_FLAGS, NodeConfig

    if options.private and not (options.out or options.dry_run):
        raise UserError("With --private, only --out DIR gets this site's answer. Add it.")
    for key in ("sensitive", "report_groups", "outcome", "horizon"):
        if vars(options)[key] and not options.dry_run:
            raise UserError(f"The server sets {flag_of(key)}. At a node, it is only for --dry-run.")
    peers = {}
    if options.peers:
        from fedbenefit.flower.keys import read_public_keys

        if options.insecure:
            raise UserError("--peers needs the sites' keys. Give --ca in place of --insecure.")
        peers = read_public_keys(options.peers)
    if options.out:
        from fedbenefit.core.manifest import Manifest
        from fedbenefit.pipeline.publish import SITE_FILES

        Manifest(options.out.expanduser()).check(SITE_FILES)
    out = str(options.out.expanduser().resolve()) if options.out else ""
    return NodeConfig(
        client=options.client,
        data=str(options.data.resolve()),
        methods=options.allow_method,
        min_cell=options.min_cell,
        private=options.private,
        out=out,
        key=str(options.key.resolve()) if options.key else "",
        peers=peers,
        max_rounds=options.max_rounds or DEFAULT_MAX_ROUNDS,
        allow_similar_rows=options.allow_similar_rows,
        allow_new_group=options.allow_new_group,
        decide_only=options.decide_only,
        folder=out or str(flower_home(f"node-{slug(options.client)}")),
        options={
            key: value for key in READ_FLAGS if key != "client" and (value := vars(options)[key])
        },
    )


def _dry_run(options: argparse.Namespace) -> int:
    from fedbenefit.flower.preview import preview

    if not options.label:
        raise UserError("A dry run needs --label, and the other options that the server will use.")
    try:
        print("\n".join(preview(node_config_of(options))))
    except Refusal as refusal:
        raise UserError(str(refusal.__cause__ or f"The node would stop: {refusal}")) from None
    return 0


def _node(options: argparse.Namespace) -> int:
    from fedbenefit.flower.programs import Address, supernode_command
    from fedbenefit.methods.registry import method_class

    if options.dry_run:
        return _dry_run(options)
    if not (options.superlink and (options.ca or options.insecure)):
        raise UserError("A node needs --superlink HOST:PORT, and --ca or --insecure.")
    check_options(options, with_tls=("key",))
    for reference in options.allow_method:
        method_class(reference)
    node = node_config_of(options)
    try:
        Path(node.folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {node.folder}: {error.strerror}. Change --out.") from None
    print(f"Each message that this node sends is recorded in {node.folder}/sent.jsonl", flush=True)
    command = supernode_command(Address(options.superlink, options.ca), node.to_json(), options.key)
    exec_program(command, f"node-{slug(options.client)}")
