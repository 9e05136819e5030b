"""The methods paragraph. Each of its facts comes from the folds' own records."""

from collections import Counter
from collections.abc import Iterable, Iterator

from offline.presets import LINEAR, PRESETS
from offline.studies.baseline import FEWEST_PER_CANDIDATE
from offline.studies.plan import Scheme
from offline.studies.procedure import Procedure
from offline.studies.results import Results
from realtime.decoding.options import Align
from realtime.errors import listing
from realtime.scoring.permutation import PERMUTATIONS
from realtime.scoring.wording import chance_in_words

_TESTED = {
    "auc": "the AUC for single trials and otherwise ",
    "balanced_accuracy": "balanced accuracy for single trials and otherwise ",
    "top1": "",
}
_MOST_NAMED_ELECTRODES = 8


def methods_paragraph(results: Results, procedure: Procedure) -> str:
    parts = (_data(results), _training(results, procedure), _decoding(results, procedure), _statistics(results))
    return " ".join(sentence for part in parts for sentence in part)


def _data(results: Results) -> Iterator[str]:
    headline, folds = results.headline, [one.fold for one in results.folds]
    runs = {run for fold in folds for run in (*fold.held_out, *fold.training)}
    people, others = len({run.participant for run in runs}), len(results.plan.given) - len(runs)
    software = _each(f"bicap-live {one.record.libraries['bicap-live']}" for one in results.folds)
    yield (
        f"We analysed {len(runs)} runs of {headline.eeg} EEG from {_count(people, 'participant')} with {software}"
        + (f", leaving out {_count(others, 'further recording')}." if others else ".")
    )
    yield f"The task was to name the picture shown among {headline.candidates} candidates."
    yield {
        "all": "The held-out trials showed pictures that were also shown in training.",
        "none": "No picture of the held-out trials was shown in training.",
        "some": "Some pictures of the held-out trials were also shown in training.",
    }[headline.pictures_seen]
    if results.plan.scheme is Scheme.RUNS:
        yield f"Each of {len(folds)} folds held out one run, and trained on that participant's other runs."
    else:
        yield f"Each of {len(folds)} folds held out one participant, and trained on the others."


def _training(results: Results, procedure: Procedure) -> Iterator[str]:
    manifests = [one.record.manifest for one in results.folds]
    specs, first = [manifest.spec for manifest in manifests], manifests[0]
    caps = {spec.channels for spec in specs}
    named = (
        f" ({listing(first.spec.channels)})"
        if len(caps) == 1 and len(first.spec.channels) <= _MOST_NAMED_ELECTRODES
        else ""
    )
    reference = _each(f"referenced to {spec.reference}" if spec.reference else "in its own reference" for spec in specs)
    yield (
        f"The EEG of {_span(len(spec.channels) for spec in specs)} electrodes{named}, {reference}, was "
        f"filtered {'as published' if first.spec.whitened else 'causally'} to "
        f"{_each('{:g}–{:g} Hz'.format(*spec.band_hz) for spec in specs)}, and cut into epochs of "
        f"{_each('{:g} to {:g} s'.format(*spec.window_s) for spec in specs)} from each onset."
    )
    yield f"Training left out epochs that exceeded {_each(f'{spec.reject_uv:g} µV' for spec in specs)}."
    if bad := procedure.rig.bad:
        yield f"The electrodes {listing(bad, len(bad))} were marked bad."
    if offset_ms := procedure.rig.display_offset_ms:
        yield f"Onsets were taken to lie {offset_ms:g} ms after their markers."
    layers = f" (blocks {', '.join(map(str, first.image.layers))})" if first.image.layers else ""
    encoder = "A linear encoder" if first.encoder == LINEAR else f"The encoder '{first.encoder}'"
    start = "" if procedure.start is None else ", starting from an earlier model,"
    yield (
        f"{encoder} (preset '{first.provenance.preset}', seed {first.provenance.seed}) was trained{start} on "
        f"{_span(manifest.provenance.training_trials for manifest in manifests)} trials per fold to match the EEG "
        f"with the pictures' features in the frozen backbone {first.image.backbone}{layers}."
    )
    chosen = _chosen(results, procedure)
    yield (
        f"Validation within each fold's training data chose {', '.join(chosen)} and the calibration's settings. "
        "No held-out label entered any fit."
    )


def _chosen(results: Results, procedure: Procedure) -> list[str]:
    manifests, cuttings = [one.record.manifest for one in results.folds], [one.fold.cutting for one in results.folds]
    chosen = []
    if procedure.start is None and PRESETS[manifests[0].provenance.preset].from_data:
        chosen += ["the window's end"] * any(cutting and cutting.window_s is None for cutting in cuttings)
        chosen += ["the band's top"] * any(cutting and cutting.band_hz is None for cutting in cuttings)
    if procedure.start is not None:
        return ["whether and how far to adapt the model"]
    if manifests[0].encoder == LINEAR:
        return [*chosen, *["which blocks to use"] * ("layers" not in procedure.settings), "the regularisation"]
    best, most = (_span(getattr(one.provenance, name) for one in manifests) for name in ("epoch", "epochs"))
    return [*chosen, f"the training epoch ({best}, of {most})"]


def _decoding(results: Results, procedure: Procedure) -> Iterator[str]:
    options, records, headline = procedure.options, [one.record for one in results.folds], results.headline
    fitted = "the response's delay, the channels' gains" if options.align is Align.AUTO else "the channels' gains"
    yield (
        "Held-out data were decoded trial by trial, as in a live session. A window of the first "
        f"{options.calibration_trials} usable trials (or all, if there were fewer), which were also scored, gave "
        f"{fitted} and the calibration, all without labels."
    )
    limit = "a limit that followed the participant's EEG" if options.reject is None else f"{options.reject:g} µV"
    reasons = sum((Counter(record.summary.reasons) for record in records), Counter[str]())
    causes = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
    refused = headline.refused or 0
    yield (
        f"Amplitudes were judged against {limit}, and the decoder refused {refused} of the "
        f"{headline.answers + refused} held-out trials" + (f" ({causes})." if causes else ".")
    )
    yield (
        "Candidates were ranked by cosine similarity ('cosine'), by SATTC with its published constants ('paper'), "
        "and by SATTC with an adapted strength of whitening and regular refits ('default')."
    )
    yield (
        "The baseline ('lda') was linear discriminant analysis with Ledoit-Wolf shrinkage and equal priors, on the "
        f"same trials averaged in {_span(record.baseline_bins for record in records)} time bins per electrode, "
        "with no fit to the held-out data."
    )
    if predicted := sum(record.baseline_predicts_means for record in records):
        yield (
            f"In {_count(predicted, 'fold')} a candidate had fewer than {FEWEST_PER_CANDIDATE} training trials, so the "
            "baseline's class means were predicted from the pictures' embeddings by ridge regression."
        )


def _statistics(results: Results) -> Iterator[str]:
    headline, by_runs = results.headline, results.plan.scheme is Scheme.RUNS
    yield (
        "Accuracy at n repetitions pooled consecutive, disjoint groups of n held-out trials of one stimulus. "
        + chance_in_words(headline.candidates).replace("Chance is", "Chance was")
    )
    if headline.auc is not None and by_runs:
        yield "AUC and balanced accuracy were averaged over folds, weighted by their trials."
    if headline.participants > 1:
        yield (
            "Group figures are means over participants, with Student's 95% intervals over participants, never "
            "narrower than Wilson's over their trials. Each participant's are Wilson's."
        )
    else:
        yield "Intervals are Wilson's 95% score intervals, and describe this participant only."
    if headline.tested is None:
        yield "No run showed two different pictures, so there was no test against chance."
    else:
        yield (
            f"One-sided p-values come from {PERMUTATIONS} permutations of the held-out labels, in blocks within each "
            f"run. The statistic was {_TESTED[headline.tested]}top-1 accuracy, and no p-value was corrected for "
            "multiple comparisons."
        )
    yield (
        "Because folds trained on each other's data, the variance of "
        + ("each participant's mean over folds" if by_runs else "the mean over participants")
        + " was doubled, both in the intervals and in the permutation distribution."
    )


def _each(texts: Iterable[str]) -> str:
    """One text, or all that differ between the folds."""
    return " or ".join(sorted(set(texts)))


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    return str(ordered[0]) if ordered[0] == ordered[-1] else f"{ordered[0]} to {ordered[-1]}"


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
