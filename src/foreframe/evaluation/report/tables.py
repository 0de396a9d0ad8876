"""The report's tables. None grows with the data beyond a screenful."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foreframe.core import metrics
from foreframe.core.figures import spread
from foreframe.core.wording import chance, number
from foreframe.data.series import Series
from foreframe.evaluation.answers import Answers
from foreframe.evaluation.grids import GridOutcome
from foreframe.evaluation.report.standings import HEADINGS, Standings, change
from foreframe.evaluation.scores import INTERVALS
from foreframe.evaluation.thresholds import SCORES

_MOST_ROWS = 40


@dataclass(frozen=True)
class ReportTable:
    """Text in rows, the first cell of which names the row."""

    headings: Sequence[str]
    rows: list[list[str]]
    remark: str = ""


def percent(share: float) -> str:
    """A share in whole percent."""
    return "-" if np.isnan(share) else f"{share:.0%}"


def coverages(standings: Standings) -> dict[str, np.ndarray]:
    """Each model's share of values inside each of the `INTERVALS`."""
    varied = metrics.TERMS.index("varied")
    outcomes = ((label, standings.outcomes[label]) for label in standings.ranked)
    return {label: one.covered / (one.totals[varied] or np.nan) for label, one in outcomes}


def by_model(standings: Standings) -> ReportTable:
    """Every metric, the deciding one first."""
    names = sorted(HEADINGS, key=lambda name: name != standings.metric)
    rows = []
    for label in standings.ranked:
        scores = metrics.scores(standings.outcomes[label].totals)
        first, *rest = ((percent if n == "coverage" else number)(float(scores[n])) for n in names)
        found = None if label == standings.baseline else standings.comparison(label)
        rows.append([label, first, change(found.ratio) if found else "-", *rest])
    deciding, *others = (HEADINGS[name] for name in names)
    return ReportTable(["model", deciding, f"against {standings.baseline}", *others], rows)


def by_interval(standings: Standings) -> ReportTable:
    """Actual coverage under what was promised."""
    rows = [[label, *map(percent, shares)] for label, shares in coverages(standings).items()]
    return ReportTable(["promised", *map(percent, INTERVALS)], rows)


def by_answer(standings: Standings, answers: Mapping[str, Answers]) -> ReportTable:
    """The error and the coverage of each model's totals and peaks."""
    rows, metric = [], HEADINGS[standings.metric]
    for label in standings.ranked:
        rows.append([label])
        for sums in (answers[label].totals, answers[label].peaks):
            covered = float(metrics.scores(sums)["coverage"])
            rows[-1] += [number(float(standings.score(sums))), percent(covered)]
    names = [f"{what}: {name}" for what in ("total", "peak") for name in (metric, "80% covers")]
    return ReportTable(["model", *names], rows)


def by_crossing(standings: Standings, answers: Mapping[str, Answers]) -> ReportTable:
    """Each model's chances of crossing, beside what happened."""
    found = {label: answers[label].crossings for label in standings.ranked}
    rows = [
        [label, f"{one['brier']:.3f}", chance(one["chance"]), chance(one["happened"])]
        for label, one in found.items()
    ]
    return ReportTable(["model", "Brier score", "mean chance", "happened"], rows)


def by_threshold(standings: Standings) -> ReportTable | None:
    """For maps that were given thresholds: each model's scores at each."""
    found = {k: o for k in standings.ranked if isinstance(o := standings.outcomes[k], GridOutcome)}
    if not found or not (thresholds := found[standings.leader].thresholds).levels:
        return None
    scores = {label: outcome.threshold_scores() for label, outcome in found.items()}
    rows = [[label, *(number(float(x)) for x in each.values())] for label, each in scores.items()]
    names = [f"{name} at {level:g}" for level in thresholds.levels for name in SCORES.values()]
    remark = f"FSS compares squares of {thresholds.window} x {thresholds.window} cells."
    return ReportTable(["model", *names], rows, remark)


def by_lead(standings: Standings, leads: tuple[int, ...]) -> ReportTable:
    """Each model's error and the leader's coverage, at some of the leads."""
    errors = [standings.score(standings.outcomes[label].by_lead) for label in standings.ranked]
    covered = metrics.scores(standings.outcomes[standings.leader].by_lead)["coverage"]
    rows = [
        [str(leads[place]), *(number(each[place]) for each in errors), percent(covered[place])]
        for place in spread(len(leads), _MOST_ROWS)
    ]
    remark = f"{len(rows)} of {len(leads):,} leads; Backtest.by_lead has all."
    headings = ["lead", *standings.ranked, f"{HEADINGS['coverage']} ({standings.leader})"]
    return ReportTable(headings, rows, remark * (len(rows) < len(leads)))


def by_part(standings: Standings) -> ReportTable:
    """Series or channels, from where the leader does worst against the baseline to where best."""
    pair = list(dict.fromkeys((standings.leader, standings.baseline)))
    ours, theirs = (standings.outcomes[label] for label in (pair[0], pair[-1]))
    places = theirs.parts.get_indexer(ours.parts)
    matched = np.where(places[:, None] < 0, np.nan, theirs.by_part[places])
    errors = [standings.score(sums) for sums in (ours.by_part, matched)]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(errors[0] == errors[1], 1, errors[0] / errors[1])
    order = np.lexsort((-errors[0], -ratios))[: np.count_nonzero(~np.isnan(ratios))]
    remark = f"{pair[0]} did better on {(ratios < 1).sum():,} of {len(order):,}. " * (len(pair) - 1)
    if len(order) > _MOST_ROWS:
        order = np.delete(order, np.s_[_MOST_ROWS // 2 : -_MOST_ROWS // 2])
        remark += f"These are the {_MOST_ROWS // 2} at each end; Backtest.by_series has all."
    covered, data = metrics.scores(ours.by_part)["coverage"], standings.data
    rows = [
        [
            data.label(*divmod(place, len(data.targets)))
            if isinstance(data, Series)
            else ours.parts[place],
            *[number(errors[0][place]), number(errors[1][place]), change(ratios[place])][
                : 2 * len(pair) - 1
            ],
            percent(covered[place]),
        ]
        for place in order
    ]
    headings = ["", *pair, *["difference"] * (len(pair) - 1), HEADINGS["coverage"]]
    return ReportTable(headings, rows, remark)
