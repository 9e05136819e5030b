import numpy as np
from PIL import Image
from scipy import signal

from realtime.eeg.things import CHANNELS
from realtime.simulation.participant import Participant
from realtime.simulation.vision import see

OZ, FP1 = CHANNELS.index("Oz"), CHANNELS.index("Fp1")


def response(person, colour):
    """Two copies of one run differ by the evoked response alone."""
    watching, resting = Participant(person, 0), Participant(person, 0)
    watching.show(see(Image.new("RGB", (64, 64), colour)))
    resting.show(np.zeros(len(see(Image.new("RGB", (64, 64))))))
    return (watching.record(800) - resting.record(800)).ravel()


def test_responses_follow_the_pixels_and_differ_between_people():
    same_picture = np.corrcoef(response(1, "red"), response(2, "red"))[0, 1]
    assert np.corrcoef(response(1, "red"), response(1, "white"))[0, 1] < same_picture < 0.98


def test_the_background_has_a_falling_spectrum_alpha_and_mains():
    hz, power = signal.welch(Participant(1, 0).record(60_000), 1000, nperseg=1000, axis=0)
    assert hz[10] == 10
    assert power[2].mean() > 3 * power[20].mean() > 6 * power[80].mean()
    assert power[8:13, OZ].max() > 2 * power[6, OZ]
    assert power[50].mean() > 10 * power[45].mean()


def test_a_blink_is_frontal():
    person = Participant(1, 0)
    person.blink()
    swing = np.ptp(person.record(300), axis=0)
    assert swing[FP1] > 100
    assert swing[FP1] > swing[OZ]
