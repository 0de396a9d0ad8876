"""`POST /backtest`: how the service's model would have done on the newest part of the data."""

import json
from typing import Any

from foreframe.core.quantiles import DECILES
from foreframe.data.series import Series
from foreframe.evaluation.backtesting import backtest
from foreframe.evaluation.grids import GridWindows
from foreframe.evaluation.report.backtest import Backtest
from foreframe.evaluation.series import SeriesWindows
from foreframe.forecasts.paths import PATHS
from foreframe.forecasts.spans import count_steps
from foreframe.forecasts.writing import json_rows
from foreframe.models.catalog import BASELINES
from foreframe.serve.forecasting import table_answer
from foreframe.serve.handler import BINARY_ALLOWANCE, RequestHandler, steps_in
from foreframe.serve.questions import Answer, BacktestQuestion, Body
from foreframe.serve.uploads import Upload


def answer(handler: RequestHandler, body: Body, question: BacktestQuestion) -> Answer:
    """In the format asked for."""
    # Totals and peaks need sample paths of every model, which take longer than all the rest.
    answers = question.format == "json" and bool(question.given("answers", "above", "below"))
    result = backtest_within_limits(handler, body, question, answers)
    if question.format == "html":
        return Answer(result.to_html().encode(errors="replace"), "text/html")
    if question.format == "csv":
        return table_answer("forecasts", result.forecasts, result.notes, "csv")
    names = ["scores", "by_lead", "by_window", "by_series"]
    names += ["totals", "peaks"] * (answers and isinstance(result.data, Series))
    names += ["crossings"] * bool(result.crossing)
    tables = {name: getattr(result, name) for name in names}
    facts = {name: json.loads(json_rows(one.reset_index())) for name, one in tables.items()}
    facts |= {"verdict": result.verdict, "windows": result.windows, "notes": result.notes}
    return Answer(json.dumps(facts).encode())


def backtest_within_limits(
    handler: RequestHandler, body: Body, question: BacktestQuestion, answers: bool
) -> Backtest:
    """The windows together count as one forecast. Unless asked, there are no more than fit."""
    data = handler.read(Upload.of(body, handler.limits, ("ahead",)), question)
    span, limits, models = handler.span(data, question), handler.limits, 1 + len(BASELINES)
    values = (1 + len(DECILES)) / (1 if isinstance(data, Series) else BINARY_ALLOWANCE)
    values *= models if question.format == "csv" else 1
    paths = PATHS * (isinstance(data, Series) and answers)
    stride = count_steps(data.clock, question.stride or span.leads[-1], "stride")
    planner: Any = SeriesWindows if isinstance(data, Series) else GridWindows
    windows = planner.plan(data, span.leads, question.windows, min(stride, 2**31)).windows
    series = len(data) * len(data.targets) if isinstance(data, Series) else 1
    if question.windows is None:
        room = min(limits.values / values, limits.draws / max(paths, 1)) / steps_in(span)
        windows = max(min(windows, int(room), limits.series // series), 1)
    what = f"a backtest of {series:,} series in each of {windows:,} windows"
    limits.check("series", series * windows, what, "ask for fewer windows")
    handler.check_size(span, values * windows, paths * windows)
    return backtest(
        data,
        span.leads[-1],
        handler.model_for(data.kind),
        windows=windows,
        leads=None if isinstance(data, Series) else span.leads,
        bounds=question.numbers("bounds"),
        thresholds=question.numbers("thresholds"),
        **question.given(
            "stride", "fss_window", "above", "below", "lasting", "holidays", "related"
        ),
    )
