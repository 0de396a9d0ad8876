from pathlib import Path

import pytest

from tests.samples import table


def test_the_report_holds_the_command_that_made_it(run):
    table().to_csv("it's.csv", index=False)
    done = run("backtest it's.csv --horizon 4 --model last --report out/r.html")
    assert done.status == 0
    assert "Only baselines" in done.err
    command = "foreframe backtest 'it'\"'\"'s.csv' --horizon 4 --model last --report out/r.html"
    assert command.replace("'", "&#39;").replace('"', "&#34;") in Path("out/r.html").read_text()


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ("r.pdf", "end its name in .html"),
        ("a.html", "already an input"),
        ("a.html/r.html", "folder"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_before_the_data_is_read(run, report, message):
    Path("a.html").write_text("not a table")
    done = run(f"backtest a.html --horizon 4 --report {report}")
    assert (done.status, Path("a.html").read_text()) == (2, "not a table")
    assert message in done.err
