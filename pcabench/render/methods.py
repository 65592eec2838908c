"""The methods paragraph for a paper. methods.toml has its fixed wordings and its references."""

import math
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pcabench.explain.associations import SHUFFLES
from pcabench.messages import counted, listed, quoted
from pcabench.models import models_for
from pcabench.render import words
from pcabench.render.markdown import escape
from pcabench.render.points import named
from pcabench.search.correction import DRAWS
from pcabench.search.results import CVResults
from pcabench.search.selection import Selection
from pcabench.settings.study import LEAVE_ONE_OUT, OWN_SPLITS, SCORE_CRITERIA
from pcabench.steps.recipe import parse_recipe
from pcabench.study.record import Record

_TEXT = tomllib.loads(Path(__file__).with_name("methods.toml").read_text("utf-8"))
_SAY = _TEXT["sentences"]
_ALWAYS_TESTED_ROWS = 500
_FIRST_RELEASES = "0.1.0"


def methods_paragraph(record: Record) -> str:
    if record.methods:
        return record.methods
    sentences = [*_data(record), *_preprocessing(record)]
    if selection := record.selection:
        sentences += [*_sweep(record, selection), *_choice(record, selection)]
        sentences += _certainty(record, selection)
    else:
        sentences += [f"The number of components k was {_criterion(record)}.", _outcome(record, [])]
    text = " ".join([*sentences, *_description(record), _software(record)])
    # A work is cited where it is first used.
    for key in _TEXT["references"]:
        before, citation, after = text.partition(f" ({key})")
        text = before + citation + after.replace(f" ({key})", "")
    return text


def references(record: Record) -> list[str]:
    """In full and in alphabetical order, for each citation in the paragraph."""
    text = methods_paragraph(record)
    return [full for key, full in _TEXT["references"].items() if f"{key})" in text]


def methods_markdown(record: Record) -> str:
    blocks = ["# Methods", escape(methods_paragraph(record)), "## References"]
    return "\n\n".join([*blocks, *map(escape, references(record))]) + "\n"


def _data(record: Record) -> Iterator[str]:
    data, settings = record.data, record.settings
    size = f"{counted(data.rows, 'observation')} of {counted(data.features, 'feature')}"
    if record.selection:
        name = f" {quoted(data.target)}" if named(data.target, "") else ""
        kind = f"had {counted(data.classes, 'class')}" if data.classes else "was numeric"
        size += f", and the target{name} {kind}"
    yield f"The data comprised {size}."
    if data.all_rows:
        yield _SAY["sampled"].format(rows=counted(data.all_rows, "observation"))
    filtered = data.filters.rows if data.filters else 0
    if data.filters and filtered:
        reasons = [
            f"{quoted(column)} {'other than' if keeps else 'equal to'} "
            + listed(map(quoted, cells), joiner="or")
            for column, keeps, cells in data.filters.where
        ]
        reasons = [f"those with {reason}" for reason in reasons]
        if excluded := sum(len(positions) for _, positions in data.filters.excluded):
            reasons.append(f"{excluded:,} picked individually")
        yield f"This was after excluding {counted(filtered, 'observation')}: {listed(reasons)}."
    if incomplete := data.left_out_rows - filtered:
        yield f"Missing values had led to the removal of {counted(incomplete, 'observation')}."
    columns = zip(data.columns.roles, data.columns.lows, strict=True) if data.columns else ()
    is_done = {
        "pivot": settings.pivot,
        "levels": settings.levels,
        "below_limit": (limit := _TEXT["below_limit"].get(settings.below_limit)),
        "categories": data.levels,
        "text": not data.levels and ("feature", None) in columns,
        "impute": any(note.code == "imputed" for note in record.notes),
    }
    for sentence in (_TEXT["cleaning"][step] for step in is_done if is_done[step]):
        yield sentence.format(levels=listed(map(quoted, settings.levels), 12), below_limit=limit)


def _recipe(name: str) -> str:
    steps = [
        _TEXT["steps"].get(step.name, step.words).format(f"{step.argument or 0:,.10g}")
        for step in parse_recipe(name).steps
    ]
    return " followed by ".join(steps) or "no scaling"


def _preprocessing(record: Record) -> Iterator[str]:
    # Without a target, no score compares the recipes.
    names = list(record.scalings) if record.selection else [record.choice.scaling]
    if len(names) > 1:
        yield f"The preprocessing options compared were: {'; '.join(map(_recipe, names))}."
    elif parse_recipe(names[0]).steps:
        yield f"Preprocessing consisted of {_recipe(names[0])}."
    else:
        yield "The features were not scaled."
    steps = (step for name in names for step in parse_recipe(name).steps)
    if record.data.stretches and any(step.is_spectral for step in steps):
        yield "Spectral steps applied to the spectral features only, and no window spanned a break."
    only_own = record.own_components and record.selection and len(record.selection.models) == 1
    yield f"The features were mean-centred and reduced by {_SAY['pls' if only_own else 'pca']}."
    if record.pca.remaining_variance is not None:
        yield _SAY["sparse"].format(count=record.pca.rank)
    if quirks := [_TEXT["quirks"].get(each, each) for each in record.settings.quirks]:
        yield f"To reproduce a published protocol, {', and '.join(quirks)}."


def _model(selection: Selection, name: str, tried: CVResults) -> str:
    """With the values of its parameters among the `tried` candidates."""
    if (known := models_for(selection.metric.task).get(name)) is None:
        return f"the user-supplied estimator {quoted(name)}"
    parts = []
    for option, phrase in _TEXT["parameters"].items():
        values = dict.fromkeys(each.params[option] for each in tried if option in each.params)
        spelled = (_TEXT["values"].get(value, words.spelled(value)) for value in values)
        if values and not (option == "gamma" and tried.top().params.get("kernel") == "linear"):
            parts.append(phrase.format(listed(spelled, most=12, joiner="or")))
    use = "regression" if known.task == "regress" else "discriminant analysis"
    kind: str = _TEXT["models"].get(name, known.words).format(use=use)
    return f"{kind} with {listed(parts)}" if parts else kind


def _sweep(record: Record, selection: Selection) -> Iterator[str]:
    swept, known = selection.with_pca(), models_for(selection.metric.task)
    ks = sorted(swept.split_by("k"))
    counts = listed(map(str, ks), joiner="or")
    if len(ks) > 2 and ks[-1] - ks[0] + 1 == len(ks):
        counts = f"{ks[0]} to {ks[-1]}"
    elif len(ks) > 6:
        counts = f"{ks[0]} to {ks[-1]}, in {len(ks)} values"
    whitening = {
        (True,): ", whitened to unit variance,",
        (False,): ", not whitened,",
        (False, True): ", with and without whitening,",
    }.get(tuple(sorted({each.whiten for each in swept if each.model != "pls"})), "")
    models = [_model(selection, name, tried) for name, tried in swept.split_by("model").items()]
    inputs = f"The scores on the first k components (k = {counts}){whitening} were the input to"
    yield f"{inputs}{' each of:' if models[1:] else ''} {'; '.join(models)}."
    if not record.data.is_sparse:
        yield f"{'Each' if models[1:] else 'The'} model was also fitted without this reduction."
    slow = [name for name in selection.models if name not in known or known[name].is_slow]
    if slow and 0 < record.settings.max_train_rows < record.data.rows:
        which = listed(words.model_name(selection, name) for name in slow)
        kind = "stratified" if record.data.classes else "random"
        size = counted(record.settings.max_train_rows, "training observation")
        yield f"Fits of {which} used a {kind} sample of at most {size}."
    scoring = selection.cv.scoring
    summary = (
        "pooled over all held-out predictions" if scoring.pooled else "averaged over the splits"
    )
    summary = f", {summary}," if scoring.splits > 1 else ""
    metric = words.sentence_case(selection.metric.words)
    yield f"{metric}{summary} was measured {_resampling(record, selection)}."
    if "self-scaled-test" not in record.settings.quirks:
        yield _SAY["refitted"]


def _resampling(record: Record, selection: Selection) -> str:
    scoring, settings, is_grouped = selection.cv.scoring, record.settings, record.is_grouped
    held_out = counted(scoring.held_out_rows, "observation")
    name = named(record.data.group_name or settings.group, "")
    group = f"group of {quoted(name)}" if name else "group"
    if scoring.method == "test-file":
        return f"on a separate test set of {held_out}, which also served to choose the setting"
    if scoring.method == "time":
        column = record.data.time_column
        order = f"the order of {quoted(column[0])}" if column else "the order of the table"
        apart = f" outside any {group} in that block" if is_grouped else ""
        blocks = f"{scoring.splits} consecutive blocks in {order}"
        return f"on {blocks}, each predicted from the earlier observations{apart}"
    if settings.folds == OWN_SPLITS:
        return f"on {counted(scoring.splits, 'user-defined split')}"
    if settings.folds == LEAVE_ONE_OUT:
        return f"by leaving out one {group if is_grouped else 'observation'} at a time"
    kind = "stratified" if record.data.classes else "random"
    how = f"by {kind} {settings.folds}-fold cross-validation"
    if scoring.method == "holdout":
        how = f"on a single {kind} hold-out set of {held_out}"
    elif (settings.repeats or 1) > 1:
        how += f", repeated {settings.repeats} times"
    return f"{how}, with each {group} kept on one side of a split" if is_grouped else how


def _criterion(record: Record) -> str:
    settings, rule, metric = record.settings, record.choice.criterion, None
    tolerance, threshold = settings.tolerance or 0, settings.threshold or 0
    margin = f"{100 * tolerance:g}%"
    if record.selection and (metric := record.selection.metric).is_share:
        points = f"{100 * tolerance:g} percentage point{'' if tolerance == 0.01 else 's'}"
        margin = points if metric.in_percent else f"{tolerance:g}"
    shuffles = record.pca.parallel_shuffles
    null = f"{shuffles} feature-wise permutations" if shuffles else "simulated uncorrelated data"
    text: str = (
        _TEXT["criteria"]
        .get(rule, f"set by the rule {rule}")
        .format(
            metric=metric and metric.words,
            tolerance=margin,
            threshold=threshold,
            percent=100 * threshold,
            components=settings.components,
            neighbors=listed(map(str, settings.neighbors)),
            null=null,
        )
    )
    answer = settings.components or record.pca.criteria.get(rule, record.choice.k)
    if answer is None:
        return f"{text}; as none did, the largest was used"
    if answer == 0:
        return f"{text}; as this kept no component, one was used"
    return f"{text}, but limited by the rank of the data" if answer > record.choice.k else text


def _outcome(record: Record, also_chosen: list[str]) -> str:
    share = words.variance_share(record.choice.cumulative_variance)
    chosen = listed([f"k = {record.choice.k}", *also_chosen])
    return f"This gave {chosen}, retaining {share} of the variance after preprocessing."


def _choice(record: Record, selection: Selection) -> Iterator[str]:
    chosen, swept, metric = selection.chosen, selection.with_pca(), selection.metric
    if record.choice.criterion in SCORE_CRITERIA:
        yield f"The setting chosen was {_criterion(record)}."
    else:
        once = "" if record.settings.components else ", decided once and not within each split,"
        yield f"The number k{once} was {_criterion(record)}."
        if len(record.scalings) > 1 or len(swept.where(k=chosen.k)) > 1:
            yield f"At that k, the setting with the best {metric.words} was chosen."
    parts = [_recipe(chosen.scaling)] if len(record.scalings) > 1 else []
    if len(swept.where(scaling=chosen.scaling, k=chosen.k)) > 1:
        if len(swept.where(model=chosen.model).split_by("whiten")) > 1:
            parts.append("whitening" if chosen.whiten else "no whitening")
        parts.append(_model(selection, chosen.model, swept.among([chosen])))
    yield _outcome(record, parts)
    yield f"The held-out {metric.words} of this setting was {metric.show(chosen.score)}."


def _units(record: Record) -> str:
    """What is taken to be independent."""
    if record.settings.time:
        return "runs of consecutive observations"
    return "groups" if record.is_grouped else "observations"


def _certainty(record: Record, selection: Selection) -> Iterator[str]:
    metric, scoring, units = selection.metric, selection.cv.scoring, _units(record)
    # A single held-out unit cannot be resampled.
    if selection.stability:
        is_same = math.isclose(selection.corrected_score, selection.chosen.score)
        yield _SAY["uncorrected" if is_same else "corrected"].format(
            draws=DRAWS,
            units=units,
            score=metric.show(selection.corrected_score),
            interval=" to ".join(map(metric.show, selection.interval)),
        )
        bound = "the Wilson interval" if metric.is_share else "a gamma bound for rare large errors"
        drift = ", and then for the variation between blocks" if scoring.method == "time" else ""
        yield _SAY["widened"].format(bound=bound, drift=drift)
    if any(each.a not in selection.swept for each in selection.rivals):
        yield _SAY["rivals"]
    if selection.comparisons:
        test = _TEXT["tests"].get(scoring.test, f"{scoring.test} tests")
        yield _SAY["tests"].format(test=test.format(units=units))
        if not selection.beats_guessing and record.versions["pcabench"] != _FIRST_RELEASES:
            yield _SAY["lucky"]
    if found := record.validation:
        yield _SAY["validated"].format(
            rows=counted(found.rows, "observation"),
            metric=metric.words,
            score=metric.show(found.score),
            interval=" to ".join(map(metric.show, found.interval)),
        )


def _description(record: Record) -> Iterator[str]:
    """What was done with the chosen components."""
    data = record.data
    if rotation := words.rotation_of(record):
        method = _TEXT["rotations"].get(rotation, rotation)
        yield f"For interpretation, the components were rotated by {method}."
    if outliers := record.outliers:
        count = f"{len(outliers.rows):,} of {data.rows:,}"
        if data.test_rows:
            count += f", and {len(outliers.test_rows):,} of {data.test_rows:,} in the test set"
        yield _SAY["outliers"].format(count=count)
    if variables := [each.variable for each in record.associations]:
        details = [f"{SHUFFLES} permutations"]
        if _units(record) != "observations":
            details[0] += f" of or within whole {_units(record)}"
        if data.rows > _ALWAYS_TESTED_ROWS:
            details[0] += " (on 500 random observations, or up to 20,000 if those left doubt)"
        details += ["Holm's correction (Holm 1979)"] if variables[1:] else []
        shown = ["the target" if name == data.target else quoted(name) for name in variables]
        yield _SAY["associations"].format(variables=listed(shown), details=listed(details))
        if record.selection and data.target in variables:
            yield _SAY["unsupervised"]


def _software(record: Record) -> str:
    solver = ""
    if record.selection and "svc" in record.selection.models and "solver" in record.versions:
        is_own = record.versions["solver"] == "native"
        solver = f" ({'its own' if is_own else 'the LIBSVM'} solver for the classifier)"
    known = record.versions | {"solver": solver, "seed": str(record.settings.seed)}
    return str(_SAY["software"].format_map(defaultdict(lambda: "(version not recorded)", known)))
