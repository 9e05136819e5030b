"""BI-Cap's Tables I to VI and Fig. 5. The published values are the paper's; it prints none for most of Fig. 5."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from offline.datasets.things.dataset import EEG2, MEG
from offline.experiments.design import Experiment, Plan, Results, Row, accuracy, all_measures, cosines, top
from offline.experiments.runs import Run
from realtime.models.model import HeadSettings

_WITHIN, _ACROSS = "within subject", "across subjects"
# Top-1 and top-5 of each subject, then their mean.
_TABLE_1 = {
    _WITHIN: (
        (65.0, 87.5), (77.0, 97.0), (74.5, 97.5), (69.5, 93.5), (69.0, 92.0), (76.5, 96.5), (65.5, 94.0),
        (77.5, 98.5), (72.5, 97.0), (76.5, 98.5), (72.4, 95.2),
    ),
    _ACROSS: (
        (24.5, 54.5), (28.5, 62.0), (11.5, 29.5), (20.0, 48.5), (15.5, 41.5), (15.0, 44.5), (20.5, 41.5),
        (13.5, 37.0), (13.0, 36.0), (31.5, 65.0), (19.4, 46.0),
    ),
}  # fmt: skip
_TABLE_2 = {
    _WITHIN: ((19.0, 45.5), (70.0, 94.0), (48.5, 82.0), (24.0, 54.5), (40.4, 69.0)),
    _ACROSS: ((2.5, 6.0), (6.0, 22.0), (5.0, 16.5), (2.0, 9.5), (3.9, 13.5)),
}
_COMPONENTS = ("plain pictures", "dynamic foveation", "+ noise", "+ low resolution", "+ mosaic", "+ evidence")
_TABLE_3 = ((48.9, 81.8), (58.8, 87.1), (63.7, 90.2), (66.4, 92.7), (70.4, 94.1), (72.4, 95.2))
_TABLE_4 = ((2.5, 11.4), (2.6, 11.5), (2.4, 10.0), (3.6, 12.1), (3.9, 13.5))
_TABLE_5 = {
    "static": {"top-1": 70.5, "top-5": 94.8, "mAP": 80.8, "similarity": 0.585},
    "dynamic": {"top-1": 72.4, "top-5": 95.2, "mAP": 82.1, "similarity": 0.598},
}
# mAP, similarity, and millions of parameters.
_TABLE_6 = {
    "RN50": (79.0, 0.598, 5.6), "RN101": (75.5, 0.525, 4.9), "ViT-B-16": (71.7, 0.448, 3.4),
    "ViT-B-32": (74.8, 0.516, 3.1), "ViT-L-14": (67.6, 0.369, 5.8), "ViT-H-14": (66.6, 0.459, 5.6),
    "ViT-g-14": (66.7, 0.381, 6.1), "ViT-bigG-14": (65.6, 0.388, 7.2),
}  # fmt: skip
_TABLE_6_BATCH = 1024
_KERNELS = (15, 31, 51, 75, 101, 125)
_BATCH_SIZES = (16, 32, 64, 128, 256, 512, 1024, 2048)
_RETRIEVAL_DRAWS = 50


def _both_settings(plan: Plan) -> dict[str, list[Run]]:
    return {_WITHIN: plan.within()} | ({_ACROSS: plan.across()} if len(plan.subjects) > 1 else {})


def _by_subject(published: Mapping[str, Sequence[Sequence[float]]], results: Results) -> list[Row]:
    rows = []
    for setting, runs in results.items():
        *subjects, mean = published[setting]
        for subject in dict.fromkeys(run.subject for run, _ in runs):
            measured = accuracy([cosines(result) for run, result in runs if run.subject == subject])
            rows.append(Row(f"{setting}, subject {subject}", measured, top(dict(enumerate(subjects, 1)).get(subject))))
        rows.append(Row(f"{setting}, mean", accuracy([cosines(result) for _, result in runs]), top(mean)))
    return rows


def _components(plan: Plan, *, across: bool) -> dict[str, list[Run]]:
    fused = [replace(plan.preset, head=HeadSettings(views=count, evidence=False)) for count in (1, 2, 3, 4)]
    presets = dict(zip(_COMPONENTS, (plan.preset.with_plain_pictures(), *fused, plan.preset), strict=True))
    if across:
        return {name: plan.across(presets[name]) for name in _COMPONENTS[1:]}
    return {name: plan.within(preset) for name, preset in presets.items()}


def _by_group(
    published: Mapping[str, dict[str, float]],
    measure: Callable[[Sequence[np.ndarray]], dict[str, float]],
    results: Results,
) -> list[Row]:
    return [
        Row(name, measure([cosines(r) for _, r in runs]), published.get(name, {})) for name, runs in results.items()
    ]


def _blur_strategies(plan: Plan) -> dict[str, list[Run]]:
    return {"static": plan.within(replace(plan.preset, dynamic_blur=False)), "dynamic": plan.within()}


def _backbones(plan: Plan) -> dict[str, list[Run]]:
    names = plan.backbones or _TABLE_6
    return {name: plan.within(replace(plan.preset, backbone=name, batch_size=_TABLE_6_BATCH)) for name in names}


def _by_backbone(results: Results) -> list[Row]:
    rows = []
    for name, runs in results.items():
        measures = all_measures([cosines(result) for _, result in runs])
        measured = {"mAP": measures.pop("mAP"), **measures, "million parameters": float(runs[0][1].parameters) / 1e6}
        published = dict(zip(("mAP", "similarity", "million parameters"), _TABLE_6.get(name, ()), strict=False))
        rows.append(Row(name, measured, published))
    return rows


def _by_retrieval_size(results: Results) -> list[Row]:
    """All of the test pictures, and random halves and quarters of them."""
    scores, rng, rows = [cosines(result) for _, result in results[_WITHIN]], np.random.default_rng(0), []
    count = len(scores[0])
    for size in dict.fromkeys(max(count // share, 2) for share in (1, 2, 4)):
        subsets = [rng.permutation(count)[:size] for _ in range(_RETRIEVAL_DRAWS)]
        measured = all_measures([matrix[np.ix_(subset, subset)] for matrix in scores for subset in subsets])
        rows.append(Row(f"{size} candidates", measured, {200: _TABLE_5["dynamic"], 50: {"top-5": 99.0}}.get(size, {})))
    return rows


def _kernels(plan: Plan) -> dict[str, list[Run]]:
    alone = replace(plan.preset, head=HeadSettings(views=1, evidence=False))
    presets = (("BI-Cap", plan.preset), ("blur only", alone))
    return {f"{name}, kernel {k}": plan.within(preset.with_kernel(k)) for name, preset in presets for k in _KERNELS}


def _batch_sizes(plan: Plan) -> dict[str, list[Run]]:
    return {f"batch {size}": plan.within(replace(plan.preset, batch_size=size)) for size in _BATCH_SIZES}


_HEADLINE = top(_TABLE_1[_WITHIN][-1])
EXPERIMENTS = {
    "bicap-table-1": Experiment("BI-Cap, Table I: THINGS-EEG2", EEG2, _both_settings, partial(_by_subject, _TABLE_1)),
    "bicap-table-2": Experiment("BI-Cap, Table II: THINGS-MEG", MEG, _both_settings, partial(_by_subject, _TABLE_2)),
    "bicap-table-3": Experiment(
        "BI-Cap, Table III: components, within subject",
        EEG2,
        partial(_components, across=False),
        partial(_by_group, dict(zip(_COMPONENTS, map(top, _TABLE_3), strict=True)), accuracy),
    ),
    "bicap-table-4": Experiment(
        "BI-Cap, Table IV: components, across MEG subjects",
        MEG,
        partial(_components, across=True),
        partial(_by_group, dict(zip(_COMPONENTS[1:], map(top, _TABLE_4), strict=True)), accuracy),
    ),
    "bicap-table-5": Experiment(
        "BI-Cap, Table V: blur strategies", EEG2, _blur_strategies, partial(_by_group, _TABLE_5, all_measures)
    ),
    "bicap-table-6": Experiment("BI-Cap, Table VI and Fig. 5a: backbones", EEG2, _backbones, _by_backbone),
    "bicap-retrieval-size": Experiment(
        "BI-Cap, Fig. 5b: retrieval size", EEG2, lambda plan: {_WITHIN: plan.within()}, _by_retrieval_size
    ),
    "bicap-blur-kernel": Experiment(
        "BI-Cap, Fig. 5c: blur kernel", EEG2, _kernels, partial(_by_group, {"BI-Cap, kernel 75": _HEADLINE}, accuracy)
    ),
    "bicap-batch-size": Experiment(
        "BI-Cap, Fig. 5d: batch size", EEG2, _batch_sizes, partial(_by_group, {"batch 32": _HEADLINE}, accuracy)
    ),
}
