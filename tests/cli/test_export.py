import sys

import onnxruntime

import foreframe as ff
from tests.samples import maps


def test_a_folder_is_exported_quietly_for_another_size(run):
    small = {"dim": 4, "depths": 1, "heads": 1, "neck_depth": 0, "context": 2}
    ff.fit(maps(), 1, "swinunet3d", steps=1, settings=small, out="m.model")
    done = run("export m.model --out m.onnx --size 9,3")
    assert (done.status, done.out, done.err) == (0, "", "wrote m.onnx\n")
    assert onnxruntime.InferenceSession("m.onnx").get_inputs()[0].shape == ["batch", 2, 9, 3, 2]


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert 'pip install ".[onnx]"' in run("export decoder --out d.onnx").err
