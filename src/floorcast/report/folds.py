"""Cross-validation: a run's folds, and how each residual's strength was chosen."""

from typing import Any

from floorcast.report.tables import Table
from floorcast.report.wording import number, sentences, series
from floorcast.store.runs import Job, Run


def fold_tables(run: Run) -> list[Table]:
    rows = [
        [str(at), ", ".join(fold.held_out), ", ".join(fold.fold.stand_ins if fold.fold else ())]
        for at, fold in enumerate(run.folds, 1)
    ]
    caption = (
        "Each fold trains, chooses its checkpoints and fits its thresholds without the recordings "
        "that it holds out. Stand-ins are training recordings that replace held-out ones in select "
        "or calibration."
    )
    table = Table("Folds", ["Fold", "Held out", "Stand-ins"], rows, caption, 3, folded=True)
    return [table] if rows else []


def strength_tables(run: Run) -> list[Table]:
    choices = _choices(run)
    if not choices:
        return []
    chosen, each = [], []
    for (condition, seed), choice in choices.items():
        folds = choice["folds"]
        helped = f"{sum(fold['loss'] < fold['base_loss'] for fold in folds)} of {len(folds)}"
        scale = f"{choice['scale']:g}" if choice["scale"] else "0 (adds nothing)"
        chosen.append([condition, str(seed), f"{choice['penalty']:g}", scale, helped])
        for at, fold in enumerate(folds, 1):
            without, with_ = fold["base_loss"], fold["loss"]
            losses = number(without, 4), number(with_, 4), number(with_ - without, 4, "+")
            each.append([condition, str(seed), str(at), ", ".join(fold["recordings"]), *losses])
    return [
        Table(
            "The residual's chosen strength",
            ["Condition", "Seed", "Penalty", "Scale", "Folds improved"],
            chosen,
            sentences(
                "Chosen by cross-validation over the training recordings. Test data plays no part.",
                *zero_scales(run),
            ),
            text_columns=2,
        ),
        Table(
            "Held-out loss in each fold",
            ["Condition", "Seed", "Fold", "Recordings", "Without", "With", "Change"],
            each,
            "Cross-entropy without and with the residual, at the chosen penalty and scale. Lower "
            "is better. These losses made the choice, so they are not a fair measure of the gain.",
            text_columns=4,
            folded=len(each) > 20,
        ),
    ]


def zero_scales(run: Run) -> list[str]:
    """A sentence for each condition whose residual was turned off in some seed."""
    choices, said = _choices(run), []
    for condition in run.conditions:
        own = {job.seed: c["scale"] for job, c in choices.items() if job.condition == condition}
        if seeds := [str(seed) for seed, scale in own.items() if scale == 0]:
            where = f"seed{'s' * (len(seeds) > 1)} {series(seeds)}"
            alone = run.recipe.base_settings(condition) is None
            whose = "the same model's without states" if alone else "the base's"
            said.append(
                f"For {condition}, {where}, the residual's scale is zero: the states added "
                f"nothing, and the forecasts are {whose}."
            )
    return said


def _choices(run: Run) -> dict[Job, dict[str, Any]]:
    found = {job: run.summary(job).get("cross_validation") for job in run.jobs}
    return {job: choice for job, choice in found.items() if choice}
