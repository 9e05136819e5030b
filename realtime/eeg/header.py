"""The stream header XML that LSL and XDF share."""

from xml.etree.ElementTree import Element

from realtime.eeg.stream import Channel, StreamDescription
from realtime.errors import UserError


def describe(info: Element) -> StreamDescription:
    """Read an `<info>` element. Channels it does not list are named by position: Ch0, Ch1, ..."""
    name = _text(info, "name")
    listed = info.findall("desc/channels/channel") or info.findall("desc/channel")
    count = int(_text(info, "channel_count"))
    listed = (listed + [Element("channel")] * count)[:count]
    references = [node.text.strip() for node in info.findall("desc/reference/label") if node.text]
    average = _text(info, "desc/reference/common_average").casefold() == "yes"
    return StreamDescription(
        name=name,
        sfreq=float(_text(info, "nominal_srate")),
        channels=tuple(_channel(node, index, name) for index, node in enumerate(listed)),
        kind=_text(info, "type"),
        textual=_text(info, "channel_format") == "string",
        reference="average" if average else "+".join(references) or None,
        simulated=_text(info, "desc/simulated") == "true",
        adaptive=_text(info, "desc/adaptive") == "true",
        host=_text(info, "hostname"),
        source_id=_text(info, "source_id"),
    )


def _channel(node: Element, index: int, stream: str) -> Channel:
    label = _text(node, "label") or _text(node, "name") or f"Ch{index}"
    scale = _text(node, "scalingfactor") or _text(node, "scaling_factor") or "1"
    try:
        return Channel(label, _text(node, "type"), _text(node, "unit"), float(scale), _text(node, "bad") == "true")
    except ValueError as error:
        raise UserError(f"Channel {label} of '{stream}' has the scale '{scale}', which is no number.") from error


def _text(node: Element, path: str) -> str:
    return (node.findtext(path) or "").strip()
