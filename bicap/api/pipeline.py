"""`bicap.Pipeline`: the decoder, for a script that reads its amplifier itself."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from bicap.api.arguments import DecodingArguments, File, checked, refuse, rig_from
from bicap.api.decoding import setup_from
from bicap.api.model import Model
from realtime.decoding import inputs
from realtime.decoding.outputs import Result
from realtime.decoding.records import Early, Record, Revision
from realtime.eeg.markers import marker_text
from realtime.eeg.stream import Channel, Chunk, Marker, StreamDescription
from realtime.epochs.path import require_fit
from realtime.errors import UserError
from realtime.messages import muted


class Pipeline:
    """Samples and markers in, records out. It starts no thread and opens no socket.

    `channels` names the columns of the samples; a trigger channel among them gives markers too. The records do not
    depend on how the samples are chunked. Without an `executor`, the call that completes every 25th trial also
    does the refits and the revisions, and takes that much longer. With `learn`, the model may be None.
    """

    def __init__(
        self,
        model: Model | File | None,
        channels: Sequence[str],
        sfreq: float,
        *,
        executor: Executor | None = None,
        **arguments: Unpack[DecodingArguments],
    ) -> None:
        given = checked(DecodingArguments, arguments)
        refuse(given, ("eeg",), "a Pipeline gets its samples from you")
        if not isinstance(executor, Executor | None):
            raise UserError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}.")
        if isinstance(channels, str) or not (
            isinstance(channels, Iterable) and isinstance(sfreq, int | float | np.number)
        ):
            raise UserError("channels must be a list of names, and sfreq the number of samples a second.")
        stream = StreamDescription("your samples", float(sfreq), tuple(Channel(str(name)) for name in channels))
        self._started = inputs.Started(stream, rig_from(given))
        self._setup = setup_from(model, given).for_stream(stream, self._started.rig)
        with muted():
            require_fit(self._setup.model.manifest.spec, stream, self._started.rig)
        self._pipeline = self._setup.pipeline(executor)
        self._closed = False
        self._ready: list[Record | Early] = []
        self._tell(self._started)

    def push(self, samples: ArrayLike, times_s: ArrayLike) -> list[Record | Early]:
        """Add (samples × channels) with each sample's time, and get the records that have become ready."""
        try:
            values, stamps_s = np.asarray(samples), np.asarray(times_s, np.float64)
            values = values if values.dtype.kind in "fiu" else values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise UserError(f"The samples and their times must be arrays of numbers: {error}") from None
        width = len(self._started.stream.channels)
        if (values.size or stamps_s.size) and (stamps_s.ndim != 1 or values.shape != (len(stamps_s), width)):
            raise UserError(
                f"The samples must be samples × {width} channels, with one time for each. "
                f"They are {values.shape}, and the times {stamps_s.shape}."
            )
        self._tell(*[Chunk(values, stamps_s)] * bool(values.size))
        return self._take()

    def push_marker(self, marker: str | int, time_s: float) -> None:
        """Add a marker, timed on the samples' clock. It may come before or after its samples."""
        if not isinstance(time_s, int | float | np.number):
            raise UserError(f"A marker's time must be a number of seconds, not {time_s!r:.40}.")
        self._tell(Marker(float(time_s), marker_text(marker)))

    def close(self) -> list[Record | Early]:
        """End the session, and get all remaining records. A calibration window that is still open is scored."""
        if not self._closed:
            self._tell(inputs.Finished())
            self._closed = True
        return self._take()

    def pause(self) -> None:
        """Drop the trials whose onset is after the newest sample, until `resume`."""
        self._tell(inputs.Pause())

    def resume(self) -> None:
        self._tell(inputs.Continue())

    def recalibrate(self) -> None:
        """The next trials form a new calibration window."""
        self._tell(inputs.Recalibrate())

    def set_gallery(self, gallery: File | None) -> None:
        """Rank against another gallery file, or with None the model's own."""
        self._tell(self._setup.candidates_at(None if gallery is None else Path(gallery)))

    def restart(self) -> None:
        """The amplifier has started again, perhaps on another clock. The calibration stays."""
        self._tell(self._started)

    def silence(self, duration_s: float) -> None:
        """The amplifier has been silent for this long: drop the trials that wait for its samples."""
        self._tell(inputs.Silence(duration_s))

    def _tell(self, *items: inputs.Input) -> None:
        if self._closed:
            raise UserError("This Pipeline is closed. Make a new one.")
        for output in (output for item in items for output in self._pipeline.push(item)):
            if isinstance(output, Result | Early | Revision):
                self._ready.append(output.trial if isinstance(output, Result) else output)

    def _take(self) -> list[Record | Early]:
        ready, self._ready = self._ready, []
        return ready
