"""Step 1: the participant, the streams, the pictures and the model."""

from PyQt6.QtWidgets import QCheckBox, QComboBox, QPushButton, QWidget

from gui.widgets import side_by_side
from gui.workstation.fields import (
    Form,
    PathField,
    StreamField,
    lay_out_page,
    line,
    milliseconds,
    scrolling,
    stacked,
    whole_number,
)
from gui.workstation.size_panel import SizePanel
from realtime.eeg.channels import is_eeg_stream, is_marker_stream
from realtime.eeg.own_streams import OWN_STREAMS
from realtime.eeg.rig import Rig, read_montage
from realtime.eeg.stream import StreamDescription
from realtime.errors import UserError, listing
from realtime.guided.choices import Choices, Source
from realtime.guided.pictures import Pictures, chosen_pictures
from realtime.guided.size import suggested_repetitions

_SOURCES = {
    Source.AMPLIFIER: "An amplifier on the network",
    Source.RECORDING: "Play a recording",
    Source.SIMULATED: "A simulated participant, who watches the pictures",
}
_PATHS = ("recording", "montage", "pictures", "model", "gallery", "sessions")
_LONGEST_PARTICIPANT = 200


class SetupPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._saved, self._filling = Choices(), False
        self._pictures: Pictures | None = None
        self._suggested = self._saved.paradigm.repetitions
        self.participant, self.extent = line("a code such as P01; it names the session's folder"), SizePanel()
        self.participant.setMaxLength(_LONGEST_PARTICIPANT)
        self.by_class, self.marker_field = QComboBox(), line("for JSON, the code's field")
        self.by_class.addItems(["Each subfolder is a class", "Each picture is a candidate of its own"])
        self.by_class.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.source, self.recording = QComboBox(), PathField("XDF, BrainVision, EDF, FIF, CSV, …")
        self.source.addItems(_SOURCES.values())
        self.eeg, self.markers = StreamField("the only one"), StreamField("the only one, and triggers")
        self.montage, self.unit = (
            PathField("a CSV of channel,electrode, or biosemi64"),
            line("V, mV, uV, or a count's size"),
        )
        self.reference, self.bad = line("such as Fz, or average"), line("electrodes to interpolate, such as O1 P7")
        self.offset = milliseconds()
        self.pictures = PathField("a folder of pictures, or a stimulus table", ("Folder", "File"))
        self.present, self.photodiode = QCheckBox("Present them from here"), QCheckBox("Show a photodiode patch")
        self.adaptive = QCheckBox("Drop pictures once they have settled")
        self.numbers = {
            "repetitions": whole_number(1, 1000),
            "on_ms": whole_number(1, 10_000, " ms on"),
            "off_ms": whole_number(0, 10_000, " ms off"),
            "distance_cm": whole_number(10, 500, " cm away"),
        }
        self.display, self.display_width = whole_number(0, 8), whole_number(0, 2000, " cm wide")
        self.display_width.setSpecialValueText("width as reported")
        self.display.setSpecialValueText("the last one")
        self.model, self.gallery = PathField("none is needed. Or demo"), PathField("the model's own, or the pictures")
        self.learn = QCheckBox("Learn from each trial, once it is answered")
        self.make_gallery = QPushButton("Make from the pictures")
        self.gallery.row.addWidget(self.make_gallery)
        self.window_size, self.sessions = (
            whole_number(1, 2000, " trials"),
            PathField("bicap-sessions in your home folder", ("Folder",)),
        )
        self.demo, self.earlier = QPushButton("Watch the demo"), QPushButton("Open an earlier session…")
        self.review = QPushButton("Review a session…")
        self.theme, self.go = QPushButton("Light or dark"), QPushButton("Check the signal  →")
        self._lay_out()
        self.source.currentIndexChanged.connect(self._enable)
        self.present.toggled.connect(self._enable)
        self.model.edit.textChanged.connect(lambda: self.learn.setChecked(not self.model.text()))
        self.pictures.edit.textChanged.connect(self._pictures_edited)
        self.pictures.edit.editingFinished.connect(self._pictures_typed)
        self.by_class.currentIndexChanged.connect(self._read_pictures)
        for changed in (self.source.currentIndexChanged, self.present.toggled, self.model.edit.textChanged):
            changed.connect(self._choice_changed)
        for box in (*self.numbers.values(), self.window_size):
            box.valueChanged.connect(self._show_size)
        for tick in (self.adaptive, self.learn):
            tick.toggled.connect(self._show_size)

    def fill(self, choices: Choices) -> None:
        self._saved, self._filling, rig = choices, True, choices.rig
        self.participant.setText(choices.participant)
        self.by_class.setCurrentIndex(0 if choices.by_class else 1)
        self.marker_field.setText(rig.marker_field)
        self.source.setCurrentIndex(list(_SOURCES).index(choices.source))
        for name in _PATHS:
            getattr(self, name).edit.setText(getattr(choices, name))
        self.eeg.setEditText(rig.eeg)
        self.markers.setEditText(rig.markers)
        for edit, text in ((self.unit, rig.unit), (self.reference, rig.reference), (self.bad, " ".join(rig.bad))):
            edit.setText(text)
        self.offset.setValue(rig.display_offset_ms)
        self.present.setChecked(choices.present)
        self.learn.setChecked(not choices.model if choices.learn is None else choices.learn)
        self.photodiode.setChecked(choices.paradigm.photodiode)
        self.adaptive.setChecked(choices.paradigm.adaptive)
        for name, box in self.numbers.items():
            box.setValue(round(getattr(choices.paradigm, name)))
        self.display.setValue(choices.screen or 0)
        self.display_width.setValue(round(choices.screen_width_cm or 0))
        self.window_size.setValue(choices.calibration_trials)
        self._filling = False
        self._enable()
        self._read_pictures()
        self.numbers["repetitions"].setValue(choices.paradigm.repetitions)

    def choices(self) -> Choices:
        rig = Rig(
            eeg=self.eeg.currentText() or None,
            markers=self.markers.currentText() or None,
            marker_field=self.marker_field.text().strip() or None,
            montage=read_montage(self.montage.text()) if self.montage.text() else {},
            unit=self.unit.text().strip() or None,
            reference=self.reference.text().strip() or None,
            bad=tuple(self.bad.text().replace(",", " ").split()),
            display_offset_ms=self.offset.value(),
        )
        return self._choices_but_rig().model_copy(update={"rig": rig})

    def _choices_but_rig(self) -> Choices:
        """The rig's montage may be a file that is still being typed."""
        changes = {name: box.value() for name, box in self.numbers.items()}
        changes |= {"photodiode": self.photodiode.isChecked(), "adaptive": self.adaptive.isChecked()}
        typed = {name: getattr(self, name).text() for name in _PATHS}
        return self._saved.model_copy(
            update=typed
            | {
                "source": self._source(),
                "participant": self.participant.text().strip(),
                "by_class": self.by_class.currentIndex() == 0,
                "learn": None if self.learn.isChecked() == (not typed["model"]) else self.learn.isChecked(),
                "present": self.present.isChecked(),
                "paradigm": self._saved.paradigm.model_copy(update=changes),
                "screen": self.display.value() or None,
                "screen_width_cm": self.display_width.value() or None,
                "calibration_trials": self.window_size.value(),
            }
        )

    def offer(self, streams: list[StreamDescription]) -> None:
        eeg = [stream for stream in streams if is_eeg_stream(stream)]
        self.eeg.offer([stream.name for stream in eeg])
        self.markers.offer([s.name for s in streams if is_marker_stream(s) and s.name not in OWN_STREAMS])
        found = "; ".join(f"{stream.name}, {len(stream.channels)} channels at {stream.sfreq:g} Hz" for stream in eeg)
        remark = f"On the network: {found}" if eeg else "No amplifier is on the network. Start its LSL connector."
        self._eeg_form.remark.setText(remark if self._source() is Source.AMPLIFIER else "No amplifier is needed.")

    def _pictures_edited(self) -> None:
        """Half a path may name a whole disk, so a path is not read while it is being typed."""
        if self.pictures.edit.isModified():
            self._pictures = None
            self.extent.show_none("Press Enter to count these pictures", "")
        else:
            self._read_pictures()

    def _pictures_typed(self) -> None:
        if self.pictures.edit.isModified():
            self.pictures.edit.setModified(False)
            self._read_pictures()

    def _choice_changed(self) -> None:
        """With no pictures chosen, the demo model may bring its own."""
        (self._show_size if self.pictures.text() else self._read_pictures)()

    def _read_pictures(self) -> None:
        if self._filling:
            return
        self.extent.show_none("No pictures yet", "Choose them to see the session's size.")
        try:
            self._pictures = pictures = chosen_pictures(self._choices_but_rig())
            if pictures is not None:
                self.extent.show_pictures(pictures)
        except (UserError, OSError) as error:
            self._pictures = pictures = None
            self.extent.show_none("These pictures cannot be used", f"⚠ {error}")
        classes, repetitions = () if pictures is None else pictures.classes, self.numbers["repetitions"]
        self._pictures_form.rows.setRowVisible(self.by_class, bool(classes))
        self.by_class.setItemText(0, f"Each subfolder is a class: {listing(classes, 4)}")
        if pictures is not None:
            grouped = any(len(one.pictures) > 1 for one in pictures.table.stimuli.values())
            repetitions.setSuffix(f" of each {'class' if grouped else 'picture'}")
            untouched, self._suggested = repetitions.value() == self._suggested, suggested_repetitions(pictures.table)
            if untouched:
                repetitions.setValue(self._suggested)
        self._show_size()

    def _show_size(self) -> None:
        if self._pictures is not None:
            self.extent.show_size(self._pictures, self._choices_but_rig())

    def _source(self) -> Source:
        return list(_SOURCES)[self.source.currentIndex()]

    def _enable(self) -> None:
        source = self._source()
        presenting = source is Source.SIMULATED or (source is Source.AMPLIFIER and self.present.isChecked())
        self._eeg_form.rows.setRowVisible(self.recording, source is Source.RECORDING)
        self._eeg_form.rows.setRowVisible(self.eeg, source is not Source.RECORDING)
        for widget in (self.eeg, self.present):
            widget.setEnabled(source is Source.AMPLIFIER)
        self.markers.setEnabled(source is Source.AMPLIFIER and not presenting)
        self.marker_field.setEnabled(not presenting)
        self._rig_form.setEnabled(source is not Source.SIMULATED)
        self.offset.setEnabled(source is Source.AMPLIFIER)
        for option in (*self.numbers.values(), self.display, self.display_width, self.photodiode, self.adaptive):
            option.setEnabled(presenting)

    def _lay_out(self) -> None:
        session = Form("Session", "", {"Participant": self.participant, "Keep it in": self.sessions})
        session.remark.hide()
        self._eeg_form = Form(
            "EEG",
            "",
            {
                "From": self.source,
                "EEG stream": self.eeg,
                "Recording": self.recording,
                "Markers": side_by_side(self.markers, self.marker_field),
            },
        )
        self._rig_form = Form(
            "Rig",
            "Only what the stream leaves out. All but the bad electrodes is remembered.",
            {
                "Montage": self.montage,
                "Unit": self.unit,
                "Reference": self.reference,
                "Bad": self.bad,
                "Display offset": self.offset,
            },
        )
        self._pictures_form = Form(
            "Pictures",
            "With them, a session knows its accuracy and can learn.",
            {
                "Pictures": self.pictures,
                "Candidates": self.by_class,
                "": self.present,
                "Repetitions": self.numbers["repetitions"],
                "Each picture": side_by_side(self.numbers["on_ms"], self.numbers["off_ms"]),
                "Screen": side_by_side(self.display, self.display_width, self.numbers["distance_cm"]),
                " ": side_by_side(self.adaptive, self.photodiode),
            },
        )
        decoding = Form(
            "Decoding",
            "To start, choose pictures and no model: the session learns one as it runs.",
            {"Model": self.model, "": self.learn, "Gallery": self.gallery, "Calibration": self.window_size},
        )
        forms = side_by_side(stacked(session, self._eeg_form, self._rig_form), stacked(self._pictures_form, decoding))
        lay_out_page(
            self,
            "1. Choose the participant, the EEG and the pictures",
            [scrolling(forms), self.extent],
            [self.demo, self.review, self.earlier, self.theme],
            [self.go],
        )
