"""Fits the weights of passage selection, and shows what each feature is worth.

    python -m benchmarks.fit [DATA_DIR] [--every 1]

The model is a softmax over each case's passages, which is content once the answer is among the best few.
Paste what it prints for real questions into _passages/weights.py. Those that are made from the manuals
share their words with the page, so they show what a feature does, and overrate the matching of words.
The weights also pick the candidates, so run it again until they stop moving.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.support.data import Case, case_parser, data_sets
from benchmarks.support.internals import Features, candidates

ROOM = 4000  # Bytes: the smallest budget that we publish.
PENALTY = 0.3  # On the square of each weight.
SHOWN = 10  # An observation has several passages, so the answer need only be among about this many.
EVERY_FEATURE = np.ones(len(Features._fields))


class Example(NamedTuple):
    family: str
    features: np.ndarray
    answers: np.ndarray
    """Whether each passage, with what it brings along, holds the answer."""


def examples(cases: list[Case]) -> list[Example]:
    found = []
    for case in cases:
        passages = candidates(case.response, ROOM)
        answers = [case.is_answered_by(text) for _, text in passages]
        if any(answers):
            features = np.array([features for features, _ in passages], float)
            found.append(Example(case.family, features, np.array(answers)))
    return found


def loss_function(chosen: list[Example]):
    features, answers = np.vstack([e.features for e in chosen]), np.concatenate([e.answers for e in chosen])
    lengths = [len(e.answers) for e in chosen]
    starts = np.cumsum([0, *lengths[:-1]])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(features @ weights)
        odds[~answers] /= SHOWN
        of_all, of_answers = np.add.reduceat(odds, starts), np.add.reduceat(odds * answers, starts)
        slope = odds / np.repeat(of_all, lengths) - odds * answers / np.repeat(of_answers, lengths)
        return np.log(of_all / of_answers).sum(), features.T @ slope

    return loss


def fit(chosen: list[Example], used: np.ndarray = EVERY_FEATURE) -> Features:
    loss = loss_function(chosen)

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(weights)
        return value + PENALTY * weights @ weights / 2, (slope + PENALTY * weights) * used

    return Features(*minimize(penalised, 0 * used, jac=True, method="L-BFGS-B").x.round(2).tolist())


def fit_without_each_family(every: list[Example], used: np.ndarray = EVERY_FEATURE) -> dict[str, Features]:
    return {f: fit([e for e in every if e.family != f], used) for f in sorted({e.family for e in every})}


def mean_loss(every: list[Example], used: np.ndarray, folds: int = 3) -> float:
    """The loss on cases that were left out of the fit."""
    total = 0.0
    for fold in range(folds):
        weights = fit([e for i, e in enumerate(every) if i % folds != fold], used)
        total += loss_function(every[fold::folds])(np.array(weights))[0]
    return total / len(every)


def main() -> None:
    sets = data_sets(case_parser(__doc__).parse_args())
    every = examples([case for cases in sets.values() for case in cases])
    print(f"WEIGHTS = {fit(every)}\n\n| Without | Loss on left-out cases rises by |\n|---|---|")
    with_all = mean_loss(every, EVERY_FEATURE)
    for name, without in zip(Features._fields, 1 - np.eye(len(EVERY_FEATURE)), strict=True):
        print(f"| {name} | {mean_loss(every, without) - with_all:.4f} |")


if __name__ == "__main__":
    main()
