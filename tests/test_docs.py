"""The manual's code runs as it stands, its links lead somewhere, and its reference is whole."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import foreframe as ff
from foreframe import simulated
from foreframe.cli.main import app, main
from foreframe.training.budget import Budget

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These wait for requests, take long, or need the competition's files; their own tests run them.
ELSEWHERE = re.compile(r"foreframe (demo|serve|export|traffic4cast|fit data/)")


def code_in(page):
    """Each Python block as text, and each `foreframe` command as a list of arguments."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            yield block
            continue
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("foreframe ") and not ELSEWHERE.match(line):
                yield shlex.split(line, comments=True)[1:]


@pytest.fixture
def _demo_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated.sensors().to_csv("sensors.csv", index=False)
    simulated.leak().to_csv("leak.csv", index=False)
    simulated.sensors(1).drop(columns="sensor").to_csv("readings.csv", index=False)
    simulated.city(size=12, days=10).to_netcdf("city.nc", engine="h5netcdf")

    def brief(seconds, steps, *others, **named):
        return Budget(seconds, 2, *others, **named)

    brief.seconds = Budget.seconds
    monkeypatch.setattr("foreframe.models.fitting.Budget", brief)


@pytest.mark.usefixtures("_demo_files")
@pytest.mark.parametrize("page", [p for p in PAGES if list(code_in(p))], ids=lambda p: p.name)
def test_the_code_of_a_page_runs(page, capsys):
    names = {"__name__": "page"}
    for code in code_in(page):
        if isinstance(code, str):
            exec(compile(code, page.name, "exec"), names)
        else:
            with pytest.raises(SystemExit) as ended:
                main(code)
            assert ended.value.code == 0, (code, capsys.readouterr().err)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]

    def is_dead(page, file, anchor):
        target = page.parent / file if file else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = [
        (page, *link)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert len(links) > 20
    assert [link for link in links if is_dead(*link)] == []


def test_the_tests_that_the_architecture_names_exist():
    named = re.findall(r"`(tests/[\w/.]+)`", (ROOT / "docs" / "architecture.md").read_text())
    assert len(named) > 10
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_reference_has_every_public_name_and_flag():
    def flags(command):
        yield from (flag for option in command.params for flag in option.opts if flag[:2] == "--")
        for inner in getattr(command, "commands", {}).values():
            yield from flags(inner)

    text = (ROOT / "docs" / "reference.md").read_text()
    wanted = [*ff.__all__, *flags(typer.main.get_command(app))]
    assert [name for name in wanted if not re.search(rf"{name}(?![\w-])", text)] == []
