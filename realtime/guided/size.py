"""How large a session will be, before it starts."""

import math
from dataclasses import dataclass
from typing import Self

from realtime.guided.choices import Choices, Source
from realtime.presentation.settings import MAX_TRIALS, Paradigm
from realtime.stimuli.table import StimulusTable

# The default calibration, and three times as many trials for an accuracy.
_SUGGESTED_TRIALS = 200


@dataclass(frozen=True)
class Size:
    """`trials` is None where another program or a recording decides it. Some pictures may stay `unshown`."""

    pictures: int
    candidates: int
    trials: int | None
    unshown: int
    choices: Choices

    @classmethod
    def of(cls, table: StimulusTable, choices: Choices) -> Self:
        candidates = table.candidates
        trials = len(table.stimuli) * choices.paradigm.repetitions if choices.presents else None
        pictures = len({picture for one in candidates for picture in one.pictures})
        shown = sum(min(len(one.pictures), choices.paradigm.repetitions) for one in table.stimuli.values())
        return cls(pictures, len(candidates), trials, max(pictures - shown, 0), choices)

    def in_words(self) -> str:
        pictures = counted(self.pictures, "picture")
        if self.candidates < self.pictures:
            pictures += f" in {counted(self.candidates, 'class', 'classes')}"
        else:
            pictures += ", each a candidate"
        if self.trials is None:
            sender = "recording" if self.choices.source is Source.RECORDING else "stimulus program"
            return f"{pictures} · the {sender} decides the trials and minutes"
        paradigm = self.choices.paradigm
        minutes, rests = paradigm.duration_s(self.trials) / 60, paradigm.rests(self.trials)
        length = "under a minute" if minutes < 1 else f"about {counted(round(minutes), 'minute')}"
        trials = "at most " * paradigm.adaptive + counted(self.trials, "trial")
        return f"{pictures} · {trials} · {length}" + f", plus {counted(rests, 'rest')}" * bool(rests)

    def doubt(self) -> str:
        """Why the session may not give what is wanted of it, if there is a reason."""
        choices, trials = self.choices, self.trials
        if trials is None:
            return ""
        if trials > MAX_TRIALS:
            return f"That is past the limit of {MAX_TRIALS:,} trials. Lower the repetitions."
        if (choices.model or choices.learns) and trials <= choices.calibration_trials:
            return f"The calibration alone takes {choices.calibration_trials} trials. Raise the repetitions."
        if self.unshown:
            return f"{self.unshown:,} of the pictures will not be shown. Raise the repetitions."
        return ""


def suggested_repetitions(table: StimulusTable) -> int:
    """The usual number, or more where few markers would give few trials."""
    return max(Paradigm().repetitions, math.ceil(_SUGGESTED_TRIALS / len(table.stimuli)))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
