"""How the live panels show wrong answers and refused trials."""

from dataclasses import replace

from gui.live.results import Results
from gui.theme import WRONG
from realtime.decoding.intake import RUN_ENDED
from realtime.decoding.records import Answer, Trial
from realtime.epochs.outcomes import Status
from realtime.live.snapshot import Snapshot, State

DECODING = Snapshot(State.DECODING)


def ranked(setup, number, first):
    top = setup.gallery.ids[first : first + 5]
    return Trial(number, float(number), "2", Status.DECODED, Answer(top, (1.0,) * 5, (0.2,) * 5, undecided=False))


def test_a_wrong_answer_carries_its_sign(qtbot, make_setup):
    results = Results(setup := make_setup())
    results.refresh([ranked(setup, 1, 0)], DECODING)
    assert [card.face.right for card in results.retrieval.ranking] == [False, True, None, None, None]
    assert results.history.model.index(0, 2).data().startswith(WRONG)


def test_old_pictures_are_dimmed_while_trials_are_refused(qtbot, make_setup):
    results = Results(setup := make_setup())
    panel, history = results.retrieval, results.history
    refused = Trial(2, 2.0, "3", Status.REJECTED, reason="flat or railing channels: <b>Oz")
    results.refresh([ranked(setup, 1, 1)], DECODING)
    bright = panel.shown.grab().toImage()
    results.refresh([refused, replace(refused, number=3)], DECODING)
    assert panel.title.text() == f"Trial 3 was refused: {refused.reason}"
    assert "those of trial 1" in panel.remark.text()
    assert panel.shown.grab().toImage() != bright
    assert all(card.dimmed for card in panel.ranking)
    assert [history.model.index(0, column).data() for column in (2, 3)] == ["refused: flat or railing channels", ""]

    history.table.selectRow(2)
    results.refresh([], DECODING)
    assert panel.shown.grab().toImage() == bright
    history.table.clearSelection()
    results.refresh([ranked(setup, 4, 1), Trial(5, 5.0, "3", Status.DROPPED, reason=RUN_ENDED)], DECODING)
    assert panel.title.text().startswith("Trial 4:")
    assert panel.shown.grab().toImage() == bright
