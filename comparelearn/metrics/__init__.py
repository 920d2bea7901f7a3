"""Metrics, as plain functions of arrays. In none of them does a tie favour the true answer."""

from comparelearn.metrics.ranking import (
    average_precision,
    calibration_error,
    logical_pattern_curves,
    logical_pattern_recognition,
    mean_average_precision,
    multi_attribute_recognition,
    precision_at_own_k,
)

__all__ = [
    "average_precision",
    "calibration_error",
    "logical_pattern_curves",
    "logical_pattern_recognition",
    "mean_average_precision",
    "multi_attribute_recognition",
    "precision_at_own_k",
]
