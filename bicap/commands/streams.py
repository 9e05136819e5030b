"""List the Lab Streaming Layer streams on the network."""

from argparse import ArgumentParser, Namespace

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wait", type=flags.number(float, 0.1, 60), default=2.0, metavar="SECONDS", help="how long to look; default 2"
    )


def run(args: Namespace) -> None:
    from realtime.eeg.channels import is_eeg_stream, is_trigger
    from realtime.errors import listing
    from realtime.lsl.discovery import search

    streams = search(args.wait).streams()
    for found in streams:
        stream = found.stream
        rate = f"{stream.sfreq:g} Hz" if stream.sfreq else "irregular"
        count = f"{len(stream.channels)} channel" + ("" if len(stream.channels) == 1 else "s")
        say(f"{stream.name}: {stream.kind or 'no type'}, {count}, {rate}, on {stream.host}")
        if is_eeg_stream(stream):
            say(f"  channels: {listing((channel.label for channel in stream.channels), most=12)}")
            say(f"  units: {listing(dict.fromkeys(channel.unit or 'none' for channel in stream.channels))}")
            say(f"  triggers: {listing(c.label for c in stream.channels if is_trigger(c)) or 'none'}")
    if not streams:
        say("No streams were found. Start the amplifier's LSL connector; `bicap doctor` checks this computer.")
