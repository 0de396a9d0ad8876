import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.core.quantiles import KNOTS
from foreframe.models.decoder.averages import SlotMeans, smoothed, trends
from foreframe.models.decoder.candidates import CANDIDATES
from foreframe.models.decoder.cycles import Timeline, cycle_inputs
from foreframe.models.decoder.evidence import RECENT, gather_evidence
from foreframe.models.decoder.forecaster import bundled
from foreframe.models.decoder.scaling import scale

HOURS = np.arange(600)
DAILY = 20 + 5 * np.sin(HOURS / 24 * 2 * np.pi) + np.random.default_rng(0).normal(0, 0.5, 600)


def arguments(values, context=768, leads=(1, 2, 30)):
    padded = np.concatenate([np.full(context - len(values), np.nan), values])[None]
    leads = np.array([leads])
    wall = 3600.0 * np.concatenate([np.arange(-context, 0), leads[0] - 1])[None]
    cycles = cycle_inputs(padded, leads, Timeline(3600.0, wall, np.zeros(wall.shape, bool)))
    return {
        name: torch.from_numpy(a)
        for name, a in {"values": padded, "leads": leads, **cycles}.items()
    }


def test_a_fold_gives_the_weighted_mean_of_the_others_in_a_slot():
    rng = np.random.default_rng(0)
    values, weights, slots = rng.normal(size=40), rng.uniform(0.1, 1, 40), rng.integers(5, size=40)
    slots[7] = 9
    fold = SlotMeans(torch.tensor(slots)[None, None], torch.tensor(weights)[None, None], 40)
    means, known, _ = fold.others(torch.tensor(values)[None, None], torch.arange(40)[None, None])
    assert known[0, 0].tolist() == [place != 7 for place in range(40)]
    for place in np.flatnonzero(known[0, 0]):
        others = (slots == slots[place]) & (np.arange(40) != place)
        assert means[0, 0, place] == pytest.approx(
            np.average(values[others], weights=weights[others])
        )


def test_reweighting_takes_a_mean_most_of_the_way_to_the_median():
    values = torch.tensor([[[1.0, 1.1, 0.9, 1.0, 9.0]]])
    robust, _ = SlotMeans(torch.zeros(1, 1, 5).long(), torch.ones(1, 1, 5), 5).reweighted(values)
    assert robust.means(values)[0, 0, 0] == pytest.approx(1.0, abs=0.15)


def test_smoothing_skips_gaps():
    values, seen = torch.tensor([[[1.0, 0, 5, 6]]]), torch.tensor([[[1.0, 0, 1, 1]]])
    assert smoothed(values, seen, torch.ones(1, 1, 1)).tolist() == [[[1, 3, 5.5, 5.5]]]


def test_the_trend_of_a_line_with_a_cycle_is_the_line_to_both_ends():
    line = 0.1 * torch.arange(50.0)
    values = (line + torch.tensor([3.0, -1, -1, 0, -1]).repeat(10))[None, None]
    found = trends(values, torch.ones_like(values), torch.full((1, 1, 1), 5.0), 50)
    torch.testing.assert_close(found[0, 0], line)


def test_every_cyclic_candidate_continues_an_exact_cycle():
    cycle = np.random.default_rng(0).normal(size=24)
    given = arguments(np.tile(cycle, 25))
    scaled = scale(given["values"])
    evidence = gather_evidence(scaled, given["slots"], given["periods"], given["leads"])
    found = scaled.centre + scaled.scale * evidence.profiles[0]
    for name, profile in zip(CANDIDATES, found.T, strict=True):
        if name not in ("level", "like moments"):
            np.testing.assert_allclose(
                profile.diff(), np.diff(cycle[[0, 1, 5]]), atol=0.02, err_msg=name
            )


@pytest.mark.parametrize(
    ("places", "kept"),
    [([300], False), ([599], False), (range(300, 330), False), ([598, 599], True)],
    ids=["lone", "lone and last", "a spell that is over", "perhaps a new level"],
)
def test_scaling_sets_wild_readings_aside(places, kept):
    values = DAILY.copy()
    values[list(places)] = -9999
    scaled = scale(torch.tensor(values)[None])
    assert scaled.seen.sum() == (600 if kept else 600 - len(places))


def test_scaling_keeps_spikes_that_recur():
    values = np.where(HOURS % 48 < 2, 1000, DAILY)
    assert scale(torch.tensor(values)[None]).seen.all()


@pytest.mark.parametrize("length", [5, 100, RECENT])
def test_padding_and_the_other_leads_change_no_forecast(length):
    tight = bundled()(**arguments(DAILY[:length], RECENT))
    loose = bundled()(**arguments(DAILY[:length], 4096, leads=(30, 500, 2)))
    torch.testing.assert_close(tight[:, 1:], loose[:, [2, 0]], rtol=0, atol=5e-4)


def test_it_runs_in_bfloat16_and_every_weight_gets_a_gradient():
    network, given = ff.nn.build("decoder"), arguments(DAILY)
    network.load_state_dict(bundled().state_dict())
    exact = network(**given)
    assert exact.shape == (1, 3, len(KNOTS))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        mixed = network(**given)
    mixed.sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters())
    for found in (mixed, network.to(torch.bfloat16)(**given)):
        torch.testing.assert_close(found, exact, rtol=0, atol=0.15)


def test_a_width_that_the_heads_do_not_divide_is_refused():
    with pytest.raises(ff.InputError, match="multiple of heads"):
        ff.nn.build("decoder", width=30)
