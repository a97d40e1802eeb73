"""`sarjax fit`."""

import argparse

import sarjax


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--config.FIELD=VALUE overrides any field, such as --config.data.classes=T62,2S1."
    parser.add_argument(
        "path", metavar="PATH", help="chips of known classes: a manifest, a folder or a zip archive"
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the work folder; the same one resumes")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    from sarjax.configs.loading import parse_overrides

    config = parse_overrides(args.overrides)
    presets = {name: config.pop(name) for name in ("method", "scale") if name in config}
    print(sarjax.fit(args.path, workdir=args.out, config=config, **presets))
