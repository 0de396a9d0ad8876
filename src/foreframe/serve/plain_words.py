"""The library's errors and notes in the page's words: questions with choices, and no flags.

A message is "the cause; the fix", and a fix names flags. The page has a setting for each flag.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from foreframe.core.wording import counted

_QUOTED = r'"[^"]*"'  # users' own text, in which nothing is a flag or the end of a clause
_FLAG = r"(?<![\w-])--([a-z]+(?:-[a-z]+)*)"
_FOR_PROGRAMS = r"--|=|\bpass "  # a remedy that needs a flag or an argument
_UNITS = {
    "s": "second", "min": "minute", "h": "hour", "D": "day", "B": "working day", "W": "week",
    "M": "month", "Q": "quarter", "Y": "year",
}  # fmt: skip
# A step as pandas spells it, such as 15min, MS or W-SUN.
_STEP = (
    r"\b(?P<lead>(?:steps?|one) of |(?:are|is) )"
    rf"(?P<count>\d*)(?P<unit>{'|'.join(_UNITS)})[SE]?(-[A-Z]{{3}})?\b"
)
_NOUNS = {
    "ahead": "the coming values",
    "aggregate": "combining readings",
    "freq": "the time between readings",
    "future": "the columns that are known in advance",
}


@dataclass(frozen=True)
class Choice:
    """One answer, and the values that it gives to the page's settings."""

    label: str
    settings: dict[str, list[str]]


@dataclass(frozen=True)
class PlainWords:
    """What the page shows of a message."""

    text: str
    question: str | None = None
    choices: list[Choice] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)  # the settings that may help

    @property
    def ids(self) -> list[str]:
        """The id columns that it proposes."""
        return [name for choice in self.choices for name in choice.settings.get("id", ())]


def plain_words(message: str) -> PlainWords:
    """A question where the message has a few clear ways on, and otherwise its cause."""
    flags = [flag for flag in re.findall(f"{_QUOTED}|{_FLAG}", message) if flag]
    fields = list(dict.fromkeys(flag.replace("-", "_") for flag in flags))
    words = PlainWords(_without_flags(message), fields=fields)
    if "limit" in fields:
        words = replace(words, text=f"{words.text} Whoever runs the service can raise the limit.")
    for pattern, ask in _QUESTIONS.items():
        if found := re.search(pattern, message, re.S):
            return ask(words, found)
    return words


def _without_flags(message: str) -> str:
    """The cause and each remedy that needs no flag, as sentences."""
    own: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        own.append(found[0])
        return f'"{len(own) - 1}"'

    text = re.sub(r" \((--[a-z-]+|bounds lifts [a-z ]+)\)", "", re.sub(_QUOTED, set_aside, message))
    cause, *fixes = re.split(r'; (?!")|\n|\. (?=Pass )', text)
    cause = re.sub(_FLAG, lambda flag: _NOUNS.get(flag[1], flag[1].replace("-", " ")), cause)
    remedies = (
        ", or ".join(one for one in fix.split(", or ") if not re.search(_FOR_PROGRAMS, one))
        for fix in fixes
    )
    text = " ".join(_sentence(one) for one in (cause, *remedies) if one)
    text = re.sub(_STEP, _step_in_words, text)
    return re.sub(r'"(\d+)"', lambda place: own[int(place[1])], text)


def _step_in_words(found: re.Match[str]) -> str:
    count = int(found["count"] or 1)
    return f"{found['lead']}{counted(count, _UNITS[found['unit']])}"


def _sentence(text: str) -> str:
    is_file_name = re.match(r"\S+\.\w+:", text)
    return (text if is_file_name else text[0].upper() + text[1:]) + "." * (text[-1] not in ".?")


def _date_order(words: PlainWords, found: re.Match[str]) -> PlainWords:
    firsts = {"%d": "Day", "%m": "Month", "%y": "Year", "%Y": "Year"}
    written = re.search(r"\d+[-/. _]\d+[-/. _]\d+", found["cell"].rpartition(": ")[2])
    choices = []
    for form in re.findall(r'--time-format "([^"]+)"', found["fix"]):
        label = f"{firsts[form[:2]]} first"
        if written and (day := _parsed(written[0], form)):
            label += f" ({day.day} {day:%B %Y})"
        choices.append(Choice(label, {"time_format": [form]}))
    text = f'The dates in "{found["column"]}" can be read in more than one way.'
    return PlainWords(text, f"Which day is {written[0] if written else 'meant'}?", choices)


def _parsed(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except ValueError:
        return None


def _ids(words: PlainWords, found: re.Match[str]) -> PlainWords:
    # One choice sets them all: a choice for each would undo the one before.
    names = re.findall(r'--id "(.*?)"(?= --id "|$)', found["fix"], re.S)
    if names == ["file"]:
        choice = Choice("Yes, forecast each file by itself", {"id": names})
        text = "The files have different readings for the same times."
        return PlainWords(text, "Is each file from another sensor?", [choice], ["id"])
    listed = " and ".join(f'"{name}"' for name in names)
    choice = Choice(f"Yes, forecast each {listed} by itself", {"id": names})
    text = f'The rows have different readings for each "{found["column"]}": {found["values"]}.'
    return PlainWords(text, "Does this file hold several series?", [choice], ["id"])


def _part_of_time(words: PlainWords, found: re.Match[str]) -> PlainWords:
    choice = Choice("It names separate series", {"id": [found["column"]]})
    text = f'Rows with the same time differ in "{found["column"]}". If it is a part of the time, '
    text += "tick it together with the date."
    return PlainWords(text, f'What does "{found["column"]}" hold?', [choice], ["time"])


def _decimal_mark(words: PlainWords, found: re.Match[str]) -> PlainWords:
    choices = [
        Choice("Decimals (1,250 is one and a quarter)", {"decimal": [","]}),
        Choice("Thousands (1,250 is 1250)", {"decimal": ["."]}),
    ]
    return PlainWords(words.text, "What does the comma in the numbers mark?", choices)


def _combining(words: PlainWords, found: re.Match[str]) -> PlainWords:
    step = {"freq": [found["freq"]]} if found.groupdict().get("freq") else {}
    choices = [
        Choice("Add them up (sales, energy, rain)", {"aggregate": ["sum"], **step}),
        Choice("Average them (temperatures, levels, prices)", {"aggregate": ["mean"], **step}),
    ]
    return PlainWords(words.text, "How should readings of one period be combined?", choices)


def _variables(words: PlainWords, found: re.Match[str]) -> PlainWords:
    names = re.findall(r'"([^"]+) \([\d, ]+\)"', found["listed"])
    choices = [Choice(name, {"variable": [name]}) for name in names]
    return PlainWords("The file holds several maps.", "Which one should be forecast?", choices)


def _coming_values(words: PlainWords, found: re.Match[str]) -> PlainWords:
    text = (
        f'"{found["column"]}" counts as known in advance, but has no value for {found["time"]}. '
        "Add a table of its coming values, look less far ahead, or tick it as known only up to now."
    )
    return PlainWords(text, fields=["ahead", "horizon"])


def _offer(label: str, name: str) -> Callable[[PlainWords, re.Match[str]], PlainWords]:
    """For a note with one way to undo what it tells of; the pattern's group is the value."""
    return lambda words, found: replace(
        words, choices=[Choice(label, {name: [found[1]]})], fields=[]
    )


_QUESTIONS: dict[str, Callable[[PlainWords, re.Match[str]], PlainWords]] = {
    r'column "(?P<column>.*)" reads as both [^(]*\((?P<cell>.*)\); pass (?P<fix>.*)': _date_order,
    r'^column "(?P<column>.*)" splits the rows into separate series \((?P<values>.*)\) with '
    r"different readings; pass (?P<fix>.*)": _ids,
    r'^rows with the same time differ in "(?P<column>.*)", which seems to be': _part_of_time,
    r'pass --decimal "," or --decimal "\."': _decimal_mark,
    r"pass --aggregate sum to add them up": _combining,
    r"pass --freq (?P<freq>\S+) with --aggregate": _combining,
    r"holds several arrays: (?P<listed>.*); choose with --variable": _variables,
    r'^known-future column "(?P<column>.*)" has no value .* at (?P<time>[^;]*);': _coming_values,
    r"pass --missing (none) to keep them": _offer("They are real readings", "missing"),
    r"pass --absent (missing) if they are gaps": _offer("They are gaps", "absent"),
    r'pass --id "(.*)" to keep them apart': _offer("Keep them apart", "id"),
}
