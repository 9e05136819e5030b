"""Train a model on recordings or a THINGS data set, and write it with its checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="recordings or session folders; or a data set's root",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--stimuli", type=Path, metavar="TABLE", help="a CSV of marker,image[,label], for recordings")
    flags.add_dataset(parser)
    parser.add_argument("--resume", action="store_true", help="continue the stopped training of --out")
    flags.add_training(parser)
    flags.add_rig(parser)


def run(args: Namespace) -> None:
    from bicap.api.model import model_content
    from bicap.api.training import train_and_tell
    from offline.presets import LINEAR
    from realtime.scoring.intervals import wilson
    from realtime.scoring.summaries import Conditions
    from realtime.scoring.wording import percent

    trained = train_and_tell(args.data, args.init, flags.keywords(args, "data", "init"))
    manifest = model_content(trained.model).manifest
    provenance = manifest.provenance
    validation, seen = provenance.validation, "all" if provenance.validation.pictures_seen else "none"
    conditions = Conditions(eeg=trained.eeg, candidates=validation.candidates, pictures_seen=seen)
    top1, top5 = (percent(share, wilson(share, validation.trials)) for share in (validation.top1, validation.top5))
    if not provenance.epoch:
        say("Nothing validated better than the model of --init, so its encoder and confidence are kept.")
    elif manifest.encoder.endswith(LINEAR):
        say("Validation chose the settings, so its accuracy is a little optimistic:")
    else:
        say(f"Validation chose epoch {provenance.epoch} of {provenance.epochs}, so its accuracy is optimistic:")
    accuracy = f"top-1 {top1} (chance {trained.chance:.1%})" + f", top-5 {top5}" * (validation.candidates > 5)
    say(f"  {accuracy} of {validation.trials} single trials ({conditions.in_words()}).")
    say(f"Wrote {', '.join(map(str, trained.written))}.")
    if trained.interrupted:
        say("That is the best so far. The same command with --resume continues.")
        raise KeyboardInterrupt
