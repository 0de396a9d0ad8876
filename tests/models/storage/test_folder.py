import errno
import json
from pathlib import Path

import numpy as np
import pytest

import foreframe as ff
from foreframe.models.guards import sole_writer
from tests.samples import fitted, numbers, table


@pytest.fixture
def folder(tmp_path):
    fitted("series", "lstm").save(tmp_path / "m")
    return tmp_path / "m"


def contents(folder):
    return {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}


def edit(folder, **changes):
    facts = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(facts | changes))


def test_a_new_model_replaces_the_old_and_leaves_other_files(folder):
    (folder / "notes.txt").write_text("mine")
    fitted("series", "stepwise").save(folder)
    assert ff.load(folder).name == "stepwise"
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".safetensors", ".txt"]


@pytest.mark.parametrize("name", ["work/thesis.txt", "work/model.json", "work"])
def test_what_is_not_a_model_folder_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(ff.InputError, match="left alone"):
        ff.fit(table(), 3, "last", out=tmp_path / "work")
    assert (tmp_path / name).read_text() == "{}"


@pytest.mark.parametrize("write", ["write_bytes", "write_text"])
@pytest.mark.parametrize("name", ["m", "new"])
def test_a_full_disk_leaves_everything_as_it_was(folder, monkeypatch, write, name):
    def full(path, *arguments):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    model, before = fitted("series", "stepwise"), contents(folder)
    monkeypatch.setattr(Path, write, full)
    with pytest.raises(ff.InputError, match="No space left"):
        model.save(folder.with_name(name))
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: edit(folder, foreframe_format=99), "upgrade foreframe"),
        (lambda folder: edit(folder, leads=[9]), "was changed"),
        (lambda folder: (folder / "model.json").write_text('{"name'), "cannot be read"),
        (lambda folder: (folder / "model.json").unlink(), "not a model folder"),
        (lambda folder: next(folder.glob("weights*")).unlink(), "missing"),
        (lambda folder: next(folder.glob("weights*")).write_bytes(b"\0" * 99), "cut short"),
    ],
)
def test_a_harmed_folder_is_refused_with_the_cause(folder, harm, message):
    harm(folder)
    with pytest.raises(ff.InputError, match=message):
        ff.load(folder)


def test_line_ends_and_indentation_do_not_matter(folder):
    edit(folder)
    expected = fitted("series", "lstm").forecast(table())
    np.testing.assert_array_equal(numbers(ff.load(folder).forecast(table())), numbers(expected))


def test_a_second_fit_into_one_folder_is_refused(folder):
    with sole_writer(folder), pytest.raises(ff.InputError, match="another fit"):
        ff.fit(table(), 3, "last", out=folder)
    assert ff.load(folder).name == "lstm"
