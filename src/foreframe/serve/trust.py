"""`POST /trust`: a backtest for the page, in a few plain sentences and as its report."""

import json
import math

from foreframe.core.wording import counted, number
from foreframe.evaluation.report.backtest import Backtest
from foreframe.evaluation.report.standings import change
from foreframe.serve.backtesting import backtest_within_limits
from foreframe.serve.handler import RequestHandler
from foreframe.serve.questions import Answer, BacktestQuestion, Body

_HEADLINES = {
    "better": "On your data, it has done better than simple rules.",
    "unclear": "It is not clear that it does better than a simple rule.",
    "worse": "On your data, a simple rule has done better.",
}
_RULES = {
    "last": "repeat the last reading",
    "mean": "take the average",
    "seasonal": "repeat the last cycle, such as the day before",
    "advection": "move the last map along",
}


def answer(handler: RequestHandler, body: Body, question: BacktestQuestion) -> Answer:
    """The page puts the report in a frame of its own."""
    result = backtest_within_limits(handler, body, question, answers=True)
    kind = result.standings.verdict().kind
    facts = {"kind": kind, "headline": _HEADLINES[kind], "text": " ".join(_findings(result))}
    return Answer(json.dumps(facts | {"report": result.to_html()}).encode())


def _findings(result: Backtest) -> list[str]:
    standings = result.standings
    model, rule = standings.leader, standings.baseline
    scores, compared = result.scores.loc[model], standings.comparison(model)
    periods = counted(result.windows, "recent period")
    found = [f"It was tried on {periods} of your data, knowing only what came before."]
    if result.data.options.future:
        found.append("It was given the real values of the columns that are known in advance.")
    if compared and model != rule and math.isfinite(compared.ratio):
        found.append(
            f"Compared with the best simple rule, which was to {_RULES.get(rule, f'use {rule}')}, "
            f"its errors were {change(compared.ratio)}."
        )
        if compared.interval is None:
            found.append("With so few periods, that may be luck.")
    if standings.outcomes[model].saw_windows:
        found.append("But the model has learned from these periods, so the test flatters it.")
    if len(result.data.targets) == 1:  # several may differ in their units
        found.append(f"On average it was off by {number(scores['mae'])}.")
    if math.isfinite(covered := scores["coverage"]):
        found.append(f"The likely range aims to hold 80% of the readings, and held {covered:.0%}.")
    return found
