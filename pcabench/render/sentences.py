"""The wordings of each claim of the verdict, longest first. The first that fits a line is used.

A name in braces is a fact of the finding, or a phrase from `verdict.py`.
"""

RULES = {
    "variance": "the {percent:g}% rule",
    "kaiser": "Kaiser's rule",
    "parallel": "parallel analysis",
    "broken-stick": "the broken-stick rule",
    "elbow": "the elbow rule",
    "map": "Velicer's rule",
    "mle": "Minka's rule",
    "gavish-donoho": "the Gavish-Donoho rule",
    "held-out": "the held-out rule",
    "neighbours": "the neighbour rule",
}


def _headline(start: str) -> tuple[str, ...]:
    return (
        start + " {scaling} and {count}: {result}, {also}.",
        start + " {scaling} and {count}: {result}.",
    )


def _ranked(start: str) -> tuple[str, ...]:
    endings = "{ranked}; {outcome}", "{top}, then {next}; {tally}", "{top}; {tally}"
    return tuple(f"{start}: {each}." for each in endings)


SENTENCES: dict[str, tuple[str, ...]] = {
    "few-rows": ("Only {used} rows were used: the rest have missing cells.{try}",),
    "validated": (
        "On the {new_rows} of the validation file: {validated} {validated_interval}.",
        "Validated on {new_rows}: {validated} {validated_interval}.",
        "Validated: {validated} {validated_interval}.",
    ),
    "validated-within": ("That is within the {promised} that cross-validation led us to expect.",),
    "validated-outside": (
        "That is {how} than the {promised} that cross-validation led us to expect.",
    ),
    "validated-by-luck": ("That is {how} than cross-validation's {promised}, perhaps by luck.",),
    "calibration": ("In validation: {calibration}.",),
    "choice-may-guess": ("This choice does not clearly beat {guessing}.",),
    "sweep-may-guess": ("No setting clearly beats {guessing}.",),
    "groups-may-guess": (
        "The groups are too few to show that this beats {guessing}.",
        "Too few groups to show that this beats {guessing}.",
    ),
    "use": _headline("Use"),
    "with": _headline("With"),
    "variance-kept": ("With {scaling}, {count}{of_rank} {keep} {share} of the variance.",),
    "rule-alone": (
        "{rule} keeps {count}{of_rank}{under}, with {share} of the variance.",
        "{rule} keeps {count}{of_rank}, with {share} of the variance.",
    ),
    "rule": (
        "{rule} keeps {count}{under}, with {share} of the variance: {result}.",
        "{rule} keeps {count}{under}: {result}.",
        "{rule} keeps {k}{under}: {result}.",
    ),
    "rule-overridden": ("{rule} would keep {k} components, more than the folds have.",),
    "no-structure": ("{rule} keeps 0 components: it finds no structure.",),
    "kaiser-line": ("It keeps the eigenvalues that reach {average}, which is {line} here.",),
    "rules-differ": ("The rules below range from {least} to {most} components.",),
    "cells-level": (
        "{they} {explain} {explained:z.1%} of a hidden cell, as well as any number does.",
    ),
    "cells-more": (
        "{they} {explain} {explained:z.1%} of a hidden cell. Weaker ones are real too: {enough} "
        "explain {reached:.1%}.",
    ),
    "cells-perhaps-more": (
        "{they} {explain} {explained:z.1%} of a hidden cell, and {enough} explain {reached:.1%}, "
        "on these few rows.",
    ),
    "cells-fewer": (
        "{they} {explain} {explained:z.1%} of a hidden cell. The last add noise: just {enough} "
        "would explain {reached:.1%}.",
        "{they} {explain} {explained:z.1%} of a hidden cell; just {enough} give {reached:.1%}.",
    ),
    "cells-unpredictable": (
        "No component predicts a hidden cell clearly better than its column's mean.",
    ),
    "recall": (
        "Use {count}{under}: {they_lower} {keep} {recall.recall:.1%} of each row's {nearest}.",
        "Use {count}: {they_lower} {keep} {recall.recall:.1%} of each row's {nearest}.",
    ),
    "recall-short": ("Even {count} {keep} only {recall.recall:.1%} of each row's {nearest}.",),
    "recall-too": ("{they} {keep} {recall.recall:.1%} of each row's {nearest}.",),
    "recall-interval": (
        "On new rows expect {recall.interval[0]:.1%} to {recall.interval[1]:.1%} (95% sure).",
    ),
    "size-saved": (
        "A row shrinks from {columns} numbers to {k}, which saves {saved} of its size.",
    ),
    "no-size-saved": (
        "That is as many numbers as the {columns} columns, so PCA saves nothing here.",
    ),
    "tracks": ("{tracks5}.", "{tracks3}.", "{tracks2}.", "{tracks1}."),
    "tracks-little": (
        "No component clearly tracks a sample variable: the largest R2 is {most:.2f}.",
    ),
    "classes-differ": ("Yet the classes do differ (p = {p:.3f}, from shuffles).{try}",),
    "model": ("The model is {model}{settings}.", "The model is {terse_model}."),
    "fewest": (
        "It is the fewest within {reach} of the best: {other_k}{change} {they_score}, "
        "{brief_relation}.",
        "It is the fewest within {reach} of the best ({score}, {brief_relation}).",
    ),
    "best": (
        "{other_count}{change} {they_score}, {relation}.{try}",
        "{other_count}{change} {they_score}, {brief_relation}.{try}",
        "The best setting {scores}, {brief_relation}.{try}",
    ),
    "none-better": ("No other number of components, or scaling, scored better.",),
    "more-components": ("{more}.",),
    "rival": (
        "{rival} {scores}{real}. {auto}.",
        "{rival} {scores}, {brief_relation}.{try}",
        "{rival} {scores}{real}.{try}",
        "{rival} {scores}.{try}",
    ),
    "pca-helps": ("PCA helps: the best model without it {scores}, really worse.",),
    "pca-costs-nothing": ("PCA costs nothing: the best model without it {scores}.",),
    "pca-unbeaten": ("No model without PCA did better: the best of them {scores}.",),
    "pca-unrivalled": ("No model was fitted without PCA.",),
    "pca-untested": ("Without PCA no model converged.",),
    "without-pca": ("{rival} {scores}, {relation}.", "{rival} {scores}, {brief_relation}."),
    "models": _ranked("Best by model"),
    "scalings": _ranked("Best by scaling"),
    "scalings-alike": (
        "The scaling hardly matters: {ranked} at best.",
        "The scaling hardly matters: at best, all are within {reach} of each other.",
    ),
    "missed-classes": (
        "It never finds the class {missed}.{try}",
        "It never finds {how_many}.{try}",
    ),
    "rare-class": (
        "It finds {found:,} of {size:,} {missed} rows. Accuracy hides so rare a class: use {fix}.",
        "It finds {found:,} of a rare class's {size:,} rows. To judge that, use {fix}.",
    ),
    "seldom-found": (
        "It finds only {found:,} of {size:,} {missed} rows; {fix} would find more.",
        "It finds only {found:,} of a rare class's {size:,} rows; see {fix}.",
        "It finds only {found:,} of {size:,} {missed} rows; see predict --probabilities.",
        "It finds only {found:,} of a rare class's {size:,} rows; see predict --probabilities.",
    ),
    "doubt": ("{doubt}.",),
    "expect-at-best": ("On new data expect {expected} at best.",),
    "expect": (
        "On new data expect {expected} in {target} {interval}.",
        "On new data expect {expected} {interval}.",
    ),
    "expect-or-more": (
        "On new data expect {expected} or more: a held-out class was never trained on.",
    ),
    "expect-unsure": (
        "On new data expect {expected}, but too few {units} were held out to say how surely.",
        "On new data expect {expected}; too few {units} to say how surely.",
    ),
    "expect-from-one-row": ("On new data expect {expected}, but one row makes most of that.",),
    "stability": ("90% of resamples of the rows pick {picked}.",),
}
