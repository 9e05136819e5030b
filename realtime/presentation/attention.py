"""How the participant answers the question after each sequence: was there a target?"""

from dataclasses import dataclass, replace
from typing import Self

# The guided session knows the presenter's line about them by its start.
HEADING = "Attention questions:"


@dataclass(frozen=True)
class Attention:
    """`missed_in_a_row` counts the wrong and unanswered ones since the last right answer."""

    right: int = 0
    wrong: int = 0
    unanswered: int = 0
    missed_in_a_row: int = 0

    @property
    def asked(self) -> int:
        return self.right + self.wrong + self.unanswered

    def after(self, answer: bool | None, *, target: bool) -> Self:
        if answer == target:
            return replace(self, right=self.right + 1, missed_in_a_row=0)
        missed = replace(self, missed_in_a_row=self.missed_in_a_row + 1)
        if answer is None:
            return replace(missed, unanswered=self.unanswered + 1)
        return replace(missed, wrong=self.wrong + 1)

    def in_words(self) -> str:
        tally = f"{HEADING} {self.right} right, {self.wrong} wrong, {self.unanswered} unanswered."
        if self.missed_in_a_row < 2:
            return tally + " The last one was missed." * self.missed_in_a_row
        return f"{tally} The last {self.missed_in_a_row} were missed. Is the participant awake, and using ← and →?"
