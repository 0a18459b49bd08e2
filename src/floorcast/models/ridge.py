"""Fit a read-out by ridge regression, keeping only what predicts held-out recordings.

The states are read in blocks, twice: for each fold's moments, and for the held-out predictions.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from floorcast.models.readout import (
    FOLDS,
    FORM_RANK,
    FORM_SPAN,
    FORMS,
    Readout,
    remove_running_mean,
)

SPANS = (0, FORM_SPAN, 256)
PENALTIES = (0.003, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)  # as shares of the mean variance
BLOCK_ROWS, MEAN_ROWS = 2048, 128
SAMPLE_ROWS = 8192
ERROR_ROWS = 512  # neighbouring rows are alike, so standard errors are taken over such runs
ITERATIONS = 24
# In standard errors: what an output must pass, and what one of them or their sum must pass for
# any to count. With some 150 outputs, noise alone passes the first now and then.
KEEP_Z, ANY_Z, SUM_Z = 2.0, 3.7, 3.0


class Series(NamedTuple):
    """One recording's states and what they are to predict."""

    read: Callable[[np.ndarray], torch.Tensor]  # [n] rows to [n, size]
    valid: np.ndarray  # [T]
    counted: np.ndarray  # [T]
    folds: np.ndarray  # [T]
    targets: torch.Tensor  # [T, C], centred. The first `FORMS` also get a quadratic form.


class Moments(NamedTuple):
    """Sums over each fold's rows."""

    rows: torch.Tensor  # [FOLDS]
    squares: torch.Tensor  # [FOLDS, C], of the targets
    grams: dict[int, torch.Tensor]  # by span, [FOLDS, size, size]
    crosses: dict[int, torch.Tensor]  # by span, [FOLDS, size, C]
    hessians: torch.Tensor  # [FOLDS, FORMS, size, size]: the Gram weighted by a target


def fit_readout(readout: Readout, series: Sequence[Series], penalty: float | None) -> np.ndarray:
    """With no `penalty`, cross-validation chooses it and the span, and drops outputs that fail.

    Returns [FOLDS, 2]: each fold's mean squared error without and with the read-out.
    """
    _fit_scale(readout, series)
    moments = _moments(readout, series, SPANS if penalty is None else (FORM_SPAN,))
    span, chosen = _choose(moments) if penalty is None else (FORM_SPAN, penalty)
    readout.span.fill_(span)
    readout.penalty.fill_(chosen)
    copies = range(FOLDS + 1)
    weights = torch.stack([_solve(moments, span, chosen, copy) for copy in copies])
    for copy in copies:
        readout.directions[copy], readout.curvatures[copy] = _hessian_directions(moments, copy)
    products, folds, covariances = _held_out(readout, series, weights, span)
    variances = covariances.diagonal(dim1=1, dim2=2)
    slopes = products.sum(0).clamp(min=0) / variances.sum(0).clamp(min=1e-12)
    if penalty is None:
        slopes *= _garrote(products)
    rows = moments.rows.clamp(min=1)
    mix = slopes[:, None] * _components(
        slopes[:, None] * covariances.sum(0) * slopes / moments.rows.sum(), readout.width
    )
    readout.linear.copy_(weights @ mix[:-FORMS])
    readout.form_mix.copy_(mix[-FORMS:])
    covered = torch.zeros_like(variances).index_add(0, folds, products)
    gains = (2 * slopes * covered - slopes**2 * variances).sum(1)
    before = moments.squares.sum(1)
    return (torch.stack([before, before - gains], 1) / rows[:, None]).cpu().numpy()


def _fit_scale(readout: Readout, series: Sequence[Series]) -> None:
    """In a language model, a few dimensions are far larger than the rest."""
    step = max(1, sum(int(one.counted.sum()) for one in series) // SAMPLE_ROWS) | 1
    sample = torch.cat([one.read(np.flatnonzero(one.counted)[::step]) for one in series])
    variance, mean = torch.var_mean(sample, dim=0, correction=0)
    readout.centre.copy_(mean)
    readout.scale.copy_((variance + 0.01 * variance.quantile(0.75) + 1e-8).rsqrt())


def _blocks(
    readout: Readout, series: Sequence[Series], spans: Sequence[int]
) -> Iterator[tuple[int, dict[int, torch.Tensor], torch.Tensor]]:
    """Counted rows of one fold: the fold, the states less each span's mean, and the targets."""
    device = readout.centre.device
    for one in series:
        sums = {span: torch.zeros(1, readout.size + 1, device=device) for span in spans}
        for start in range(0, len(one.valid), BLOCK_ROWS):
            rows = np.arange(start, min(start + BLOCK_ROWS, len(one.valid)))
            states = readout.standardise(one.read(rows))
            valid = torch.tensor(one.valid[rows], device=device).float()
            changes = {0: states} if 0 in spans else {}
            for span in filter(None, spans):
                parts = []
                for part, kept in zip(states.split(MEAN_ROWS), valid.split(MEAN_ROWS), strict=True):
                    part, sums[span] = remove_running_mean(part[None], kept[None], sums[span], span)
                    parts.append(part[0])
                changes[span] = torch.cat(parts)
            for fold in np.unique(one.folds[rows][one.counted[rows]]):
                at = np.flatnonzero(one.counted[rows] & (one.folds[rows] == fold))
                targets = one.targets[start + at].to(device).float()
                yield int(fold), {span: values[at] for span, values in changes.items()}, targets


def _moments(readout: Readout, series: Sequence[Series], spans: Sequence[int]) -> Moments:
    size, outputs, zeros = readout.size, series[0].targets.shape[1], readout.centre.new_zeros
    moments = Moments(
        zeros(FOLDS),
        zeros(FOLDS, outputs),
        {span: zeros(FOLDS, size, size) for span in spans},
        {span: zeros(FOLDS, size, outputs) for span in spans},
        zeros(FOLDS, FORMS, size, size),
    )
    for fold, changes, targets in _blocks(readout, series, spans):
        moments.rows[fold] += len(targets)
        moments.squares[fold] += targets.square().sum(0)
        for span, values in changes.items():
            _add_lower(moments.grams[span][fold], values, values)
            moments.crosses[span][fold].addmm_(values.T, targets)
        values = changes[FORM_SPAN]
        for form in range(FORMS):
            _add_lower(moments.hessians[fold, form], values, values * targets[:, form, None])
    for matrices in (*moments.grams.values(), *moments.hessians):
        matrices.copy_(matrices.tril() + matrices.tril(-1).mT)
    return moments


def _add_lower(total: torch.Tensor, left: torch.Tensor, right: torch.Tensor) -> None:
    """The product is symmetric, so its blocks above the diagonal are left out."""
    for start in range(0, len(total), 256):
        end = start + 256
        total[start:end, :end].addmm_(left[:, start:end].T, right[:, :end])


def _without(sums: torch.Tensor, moments: Moments, copy: int) -> torch.Tensor:
    """The mean over the rows that a copy is fitted on."""
    kept = (torch.arange(FOLDS, device=sums.device) != copy).float()
    return torch.tensordot(kept / (kept @ moments.rows).clamp(min=1), sums, 1)


def _factor(gram: torch.Tensor, penalty: float) -> torch.Tensor:
    ridged = gram.clone()
    ridged.diagonal().add_(penalty * gram.diagonal().mean() + 1e-6)
    return torch.linalg.cholesky(ridged)


def _solve(moments: Moments, span: int, penalty: float, copy: int) -> torch.Tensor:
    factor = _factor(_without(moments.grams[span], moments, copy), penalty)
    return torch.cholesky_solve(_without(moments.crosses[span], moments, copy), factor)


def _choose(moments: Moments) -> tuple[int, float]:
    """By the held-out variance that is explained, beyond what chance explains."""
    noise = (moments.squares.sum(0) / moments.rows.sum()).sqrt()

    def explained(span: int, penalty: float) -> float:
        products, variances = torch.zeros_like(noise), torch.zeros_like(noise)
        for fold in range(FOLDS):
            weights = _solve(moments, span, penalty, fold)
            products += (weights * moments.crosses[span][fold]).sum(0)
            variances += (weights * (moments.grams[span][fold] @ weights)).sum(0)
        beyond = products / variances.clamp(min=1e-12).sqrt() - KEEP_Z * noise
        return float(beyond.clamp(min=0).square().sum())

    scores = {(span, p): explained(span, p) for span in SPANS for p in PENALTIES[1::3]}
    span, _ = max(scores, key=scores.__getitem__)
    scores |= {(span, p): explained(span, p) for p in PENALTIES[::-1] if (span, p) not in scores}
    return max(scores, key=scores.__getitem__)


def _hessian_directions(moments: Moments, copy: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Principal Hessian directions (Li 1992), of unit variance, and their curvatures."""
    factor = _factor(_without(moments.grams[FORM_SPAN], moments, copy), 0.01)
    hessians = _without(moments.hessians, moments, copy)
    size, count = len(factor), min(2 * FORM_RANK, len(factor))
    basis = torch.randn(FORMS, size, count, generator=torch.Generator().manual_seed(0)).to(factor)

    def solve(matrix: torch.Tensor, columns: torch.Tensor, upper: bool) -> torch.Tensor:
        wide = columns.transpose(0, 1).flatten(1)  # one pass over the factor serves every form
        solved = torch.linalg.solve_triangular(matrix, wide, upper=upper)
        return solved.unflatten(1, (FORMS, count)).transpose(0, 1)

    image = basis
    for _ in range(ITERATIONS):
        basis = torch.linalg.qr(image).Q
        directions = solve(factor.T, basis, upper=True)
        image = solve(factor, hessians @ directions, upper=False)
    values, vectors = (part.float() for part in torch.linalg.eigh((basis.mT @ image).double()))
    padding = (0, 2 * FORM_RANK - count)
    values = torch.nn.functional.pad(values, padding)
    directions = torch.nn.functional.pad(directions @ vectors, padding)
    sizes, order = values.abs().sort(dim=1, descending=True)
    order = order[:, :FORM_RANK]
    # The next largest shows what noise alone gives.
    curvatures = values.gather(1, order).sign() * (sizes[:, :FORM_RANK] - sizes[:, FORM_RANK, None])
    directions = directions.take_along_dim(order[:, None], dim=2)
    return directions.transpose(0, 1).flatten(1), curvatures.flatten()


def _held_out(
    readout: Readout, series: Sequence[Series], weights: torch.Tensor, span: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Prediction times target in each run of rows, the runs' folds, and each fold's covariance."""
    outputs = weights.shape[2] + FORMS
    products, folds, covariances = [], [], weights.new_zeros(FOLDS, outputs, outputs)
    run_rows = int(np.clip(sum(one.counted.sum() for one in series) // 64, 16, ERROR_ROWS))
    for fold, changes, targets in _blocks(readout, series, sorted({span, FORM_SPAN})):
        forms = readout.forms(changes[FORM_SPAN] @ readout.directions[fold], fold)
        predicted = torch.cat([changes[span] @ weights[fold], forms], 1)
        covariances[fold].addmm_(predicted.T, predicted)
        runs = (predicted * torch.cat([targets, targets[:, :FORMS]], 1)).split(run_rows)
        products += [run.sum(0) for run in runs]
        folds += [fold] * len(runs)
    return torch.stack(products), torch.tensor(folds, device=weights.device), covariances


def _garrote(products: torch.Tensor) -> torch.Tensor:
    """From 0 to 1 for each output, by how surely its held-out predictions follow its target."""
    sums = torch.cat([products, products[:, :-FORMS].sum(1, keepdim=True)], 1)
    # Each pair of folds meets twice, once either way round, which doubles the variance.
    z = sums.sum(0) / (2 * len(sums) * sums.var(0)).sqrt().clamp(min=1e-12)
    z = z.nan_to_num(0)
    if z[:-1].max() < ANY_Z and z[-1] < SUM_Z:
        return torch.zeros_like(z[:-1])
    return 1 - (KEEP_Z / z[:-1].clamp(min=KEEP_Z)) ** 2


def _components(covariance: torch.Tensor, width: int) -> torch.Tensor:
    """[C, width]: the first has unit variance, and weaker ones less."""
    values, vectors = (
        part.flip(-1)[..., :width] for part in torch.linalg.eigh(covariance.double())
    )
    shares = (values / values[0].clamp(min=1e-20)).clamp(min=0)
    gains = torch.where(shares > 1e-5, shares**0.25 * values.clamp(min=1e-20).rsqrt(), 0)
    return torch.nn.functional.pad((vectors * gains).float(), (0, width - len(values)))
