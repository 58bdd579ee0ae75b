"""Figures of how often each token occurs."""

import numpy as np

from toksmith.kernels.ragged import Array

ALPHA = 2.5


def distribution_metrics(frequencies: Array) -> dict[str, float]:
    shares = frequencies[frequencies > 0] / max(frequencies.sum(), 1)
    metrics = {
        "entropy": float(-(shares * np.log2(shares)).sum()) + 0.0,
        "vocabulary_used": len(shares) / len(frequencies),
    }
    if len(shares) > 1:
        renyi = np.log((shares**ALPHA).sum()) / (1 - ALPHA)
        metrics["renyi_efficiency"] = float(renyi / np.log(len(shares)))
    return metrics
