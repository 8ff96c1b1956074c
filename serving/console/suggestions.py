"""Suggestions that learn from each label at once, with no training run.

Kernel ridge regression on the router's errors: near labelled requests the labels decide, and far
from them the router does. It is fitted anew for each query, so all workers agree.
"""

import numpy as np

from router_model.model.arrays import Floats
from serving.console.pool import Pool, pool_of
from serving.console.view import StoreView

_NEWEST = 200  # labels, which always take part
_OTHERS = 1300  # labels, shared out evenly among the agents
_SHARPNESS = 2.0  # of the kernel, on cosines
_PERSON_NOISE = 0.1
_MODEL_NOISE = 2.0  # alone, such a label does not outweigh a router that is sure
_SPLIT_SHARPNESS = 20.0  # of the softmax that shares a split agent's requests among its parts


class Suggester:
    def __init__(self, view: StoreView) -> None:
        self._view = view
        self.labels = list(view.counts)
        self._column = {label: column for column, label in enumerate(self.labels)}
        given = self._given()
        pool = pool_of(view, given)
        usable = pool.vectors.any(axis=1)
        columns = np.array([given[shape][0] for shape in pool.shapes], int)[usable]
        noise = np.array([given[shape][1] for shape in pool.shapes], np.float32)[usable]
        errors = -self._prior(pool)[usable]
        errors[np.arange(len(columns)), columns] += 1
        self._vectors: Floats = pool.vectors[usable]
        covariance = self._kernel(self._vectors) + np.diag(noise)
        self._weights: Floats = np.linalg.solve(covariance, errors)

    def __call__(self, pool: Pool) -> Floats:
        """Return for each request the share of each of `labels`. A row sums to at most 1."""
        learned = self._kernel(pool.vectors) @ self._weights
        learned[~pool.vectors.any(axis=1)] = 0
        shares: Floats = (self._prior(pool) + learned).clip(0)
        shares /= shares.sum(axis=1, keepdims=True).clip(1)
        return shares

    def _kernel(self, vectors: Floats) -> Floats:
        kernel: Floats = np.exp(_SHARPNESS * (vectors @ self._vectors.T - 1))
        return kernel

    def _given(self) -> dict[str, tuple[int, float]]:
        """Choose the labels to learn from, and give each one's column and noise by its shape."""
        view = self._view
        select = "SELECT shape, agent, by_model FROM labels WHERE stands = 1"
        usable = [label for label in view.given if view.names.current(label) in self._column]
        rows, left = [], _OTHERS
        for done, label in enumerate(sorted(usable, key=lambda label: view.given[label].total)):
            share = max(1, left // (len(usable) - done))  # what a small agent leaves goes on
            rows += view.rows(
                f"{select} AND agent = ? ORDER BY by_model, shape LIMIT ?", label, share
            )
            left = _OTHERS - len(rows)
        rows += view.rows(f"{select} AND by_model = 0 ORDER BY id DESC LIMIT ?", _NEWEST)[::-1]
        return {
            shape: (column, _MODEL_NOISE if by_model else _PERSON_NOISE)
            for shape, label, by_model in rows
            if (column := self._column.get(view.names.current(label))) is not None
        }

    def _prior(self, pool: Pool) -> Floats:
        names = self._view.names
        prior = np.zeros((len(pool.shapes), len(self.labels)), np.float32)
        for row, candidates in enumerate(pool.candidates):
            for name, share in candidates:
                if (column := self._column.get(names.current(name))) is not None:
                    prior[row, column] += share
                elif parts := [part for part in names.successors(name) if part in self._column]:
                    columns = [self._column[part] for part in parts]
                    prior[row, columns] += share * self._among(parts, pool.vectors[row])
        return prior

    def _among(self, parts: list[str], vector: Floats) -> Floats:
        bundle = self._view.bundle
        served = zip(bundle.agents, bundle.model.head.centroids, strict=True)
        cosines = {agent.name: own @ vector for agent, own in served if agent.name in parts}
        odds: Floats = np.exp([_SPLIT_SHARPNESS * cosines.get(part, 0) for part in parts])
        odds /= odds.sum()
        return odds
