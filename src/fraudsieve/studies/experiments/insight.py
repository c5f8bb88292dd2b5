"""What the model has learned: its figures, its learning curves, importance, and t-SNE."""

from typing import Final

import numpy as np
from scipy.stats import rankdata
from sklearn.manifold import TSNE

from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.metrics import average_precision
from fraudsieve.evaluation.scorecard import scorecard
from fraudsieve.report import curves
from fraudsieve.report.document import Section, Table
from fraudsieve.report.plots import Axis, Bars, Lines, Series
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.records import NORMAL
from fraudsieve.studies.classes import class_charts, class_tables
from fraudsieve.studies.experiments.bench import Bench, Finding, Row, value
from fraudsieve.training.samples import sample

SHUFFLES: Final = 5
_SHUFFLED_ROWS, _MAPPED_ROWS = 4000, 1000
_FEWEST_MAPPED, _MOST_BARS = 20, 12
_LOST_AP, _LOST_ACCURACY = "Average precision lost", "Accuracy lost (points)"


def baseline(bench: Bench) -> Section:
    test, model = bench.test, bench.model
    figures = Table(
        "Figures",
        "Each with its 95% interval. Precision, recall, specificity and F1 are of the likeliest "
        "class, as fraud against normal. Fraud caught and good stopped count the policy's actions.",
        "Figure",
        {name: {model: figure} for name, figure in scorecard(test).items()},
        summary=True,
    )
    charts = [curves.roc_chart({model: test}), curves.precision_recall_chart({model: test})]
    return Section(
        "The model",
        f"Unchanged, on {test.rows:,} test rows with {test.frauds:,} frauds.",
        {"figures": figures} | class_tables(model, test),
        [*filter(None, charts), *class_charts(model, test)],
    )


def learning(bench: Bench) -> Finding:
    curve = bench.trial.fitted.curve
    charts = [*filter(None, [curves.learning_chart(curve), curves.accuracy_chart(curve)])]
    lead = "A round is an epoch of a network, a tree of a boosted model, or a logistic term."
    notes = [] if charts else [f"The {bench.model} model is fitted in one go, and has no curve."]
    return Finding(Section("Learning", lead, charts=charts, notes=notes))


def importance(bench: Bench) -> Finding:
    judge, features, random = bench.trial.judge, bench.stage.featurizer.features, bench.random()
    everything, (places, weight) = bench.stage.test.x, _test_sample(bench, _SHUFFLED_ROWS)
    x, truth = everything[places], bench.truth[places]
    known = np.minimum(truth, len(judge.classes) - 1)

    def measure(rows: Matrix) -> Floats:
        probabilities, actions = judge.decide(rows, np.zeros(len(rows)))
        area = average_precision(truth > NORMAL, 1 - probabilities[:, NORMAL], weight)
        right = judge.predicted(probabilities, actions) == known
        return np.array([area, 100 * np.average(right, weights=weight)], np.float64)

    whole, used, rows = measure(x), np.flatnonzero(judge.scorer.used()), dict[str, Row]()
    for column in used:
        bench.progress("", len(rows) / len(used))
        losses, own = [], x[:, column].copy()
        for _ in range(SHUFFLES):
            # Values come from all test rows, because the sample is richer in fraud than they are.
            x[:, column] = everything[random.permutation(len(everything))[: len(x)], column]
            losses.append(whole - measure(x))
        x[:, column] = own
        area, accuracy = (
            Estimate(*map(float, (v.mean(), v.min(), v.max()))) for v in np.transpose(losses)
        )
        rows[features[column].name] = {_LOST_AP: area, _LOST_ACCURACY: accuracy}
    return _importance_finding(rows, len(x), len(features))


def _importance_finding(rows: dict[str, Row], tested: int, features: int) -> Finding:
    heading = "Importance"
    if not rows:
        return Finding(Section(heading, notes=["The model reads no feature at all."]))
    order = sorted(rows, key=lambda n: (-value(rows[n][_LOST_AP]), -value(rows[n][_LOST_ACCURACY])))
    reading = (
        f"The mean of {SHUFFLES} shuffles, with the least and the greatest. Features that say the "
        "same thing cover for each other, and so each looks small."
    )
    top = order[:_MOST_BARS]
    charts = [
        Bars(lost, reading, Axis(lost), "Feature", top, {lost: [rows[name][lost] for name in top]})
        for lost in (_LOST_AP, _LOST_ACCURACY)
    ]
    ordered = {name: rows[name] for name in order}
    table = Table("Every feature that the model reads", reading, "Feature", ordered, folded=True)
    lead = (
        f"What is lost when one feature is shuffled among {tested:,} test rows. The model reads "
        f"{len(rows)} of {features} features."
    )
    gist = f"Importance: the model leans most on {', '.join(order[:3])}."
    return Finding(Section(heading, lead, {"features": table}, charts), gist)


def tsne(bench: Bench) -> Finding:
    places, _ = _test_sample(bench, _MAPPED_ROWS)
    if len(places) < _FEWEST_MAPPED:
        return Finding(
            Section("t-SNE", notes=[f"A map takes at least {_FEWEST_MAPPED} test rows."])
        )
    judge, x, truth = bench.trial.judge, bench.stage.test.x[places], bench.truth[places]
    if embeddings := getattr(judge.scorer, "embeddings", None):
        inside, after = "the network's last hidden layer", embeddings(x)
    else:
        inside = "each feature's contribution to the score"
        after = judge.contributions(x, judge.decide(x, np.zeros(len(x)))[0])
    # Ranks put every feature on one scale, and a blank below all values.
    before = rankdata(np.nan_to_num(x, nan=-np.inf), axis=0) / len(x)
    views = {"Before the model": ("their features", before), "After the model": (inside, after)}
    charts = [
        _map(bench, title, what, points, truth)
        for title, (what, points) in views.items()
        if np.ptp(points, axis=0).any()
    ]
    lead = f"{len(places):,} test rows, with as many of the rare classes as there is room for."
    return Finding(Section("t-SNE", lead, charts=charts))


def _map(bench: Bench, title: str, what: str, points: Floats, truth: Ints) -> Lines:
    spec, perplexity = bench.stage.data.spec, min(30, (len(points) - 1) // 3)
    mapper = TSNE(perplexity=perplexity, max_iter=500, init="random", random_state=spec.seed)
    x, y = mapper.fit_transform(points).astype(np.float64).round(2).T
    return Lines(
        title,
        f"Rows lie close if they are alike in {what}. Classes that form their own islands are "
        "easy to tell apart. The axes, and distances between islands, mean nothing.",
        Axis("First t-SNE axis"),
        Axis("Second t-SNE axis"),
        [
            Series(
                spec.classes[label], x[truth == label].tolist(), y[truth == label].tolist(), "dots"
            )
            for label in np.unique(truth)
        ],
    )


def _test_sample(bench: Bench, most: int) -> tuple[Ints, Floats]:
    return sample(np.arange(len(bench.truth)), bench.truth, most, bench.stage.data.spec.seed)
