"""Turns a Record into words, tables, figures and pages. Nothing here calculates or decides."""

# Each figure's file name and caption, in the report's order. They stand apart from the drawing, so
# that a folder can be checked without importing matplotlib.
FIGURES = {
    "validation": "The rows of the validation file, which took no part in the choice.",
    "accuracy": "Accuracy on held-out rows. Bands are one standard error.",
    "error": "Prediction error on held-out rows, in the target's own unit. Lower is better.",
    "models": (
        "Each model's best score on held-out rows. The best of many tries is a little lucky, so "
        "go by the verdict's tests. A second opinion with PCA is tried at the chosen k alone."
    ),
    "predicted": (
        "Each row as first predicted while it was held out; the title's scores cover every repeat. "
        "A perfect prediction lies on the line, and the largest misses are named."
    ),
    "residuals": (
        "What each held-out prediction missed by. A curve or a funnel means that the error "
        "depends on the size of the target."
    ),
    "recall": "How many of a held-out row's nearest rows are still its nearest in k components.",
    "hidden_cells": (
        "Each cell of a held-out row is hidden, and predicted from the rest of that row. Real "
        "components raise the curve, and noise lowers it."
    ),
    "scree": "Each component's variance, and the share that the first k keep.",
    "scatter": "The rows in the first components.",
    "associations": "The share of each component's variance that a sample variable explains.",
    "outliers": (
        "A row with a high T² is extreme in the usual directions; one with a high Q does not fit "
        "the components. About 1% of clean rows pass a limit. No row is removed."
    ),
    "mse": (
        "How well k components rebuild the features. This is no prediction error, and its unit "
        "differs between scalings."
    ),
    "confusion": "What the chosen setting predicted for held-out rows.",
    "loadings": (
        "How much each feature contributes to each component: its weight in the eigenvector, or "
        "after a rotation its rotated loading."
    ),
    "circle": (
        "Each feature's loadings on the first two components. The nearer an arrow comes to the "
        "circle, the more of its feature these two hold."
    ),
    "coefficients": (
        "How the prediction moves with one unit of each feature, after the chosen recipe."
    ),
    "spectra": "What the chosen recipe does to the rows.",
    "sample": "One image under each scaling.",
    "components": "The components as images.",
    "reconstruction": "One image, rebuilt from more and more components.",
}
