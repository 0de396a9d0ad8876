"""The effects of known-future covariates and public holidays, from each series' own history."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foreframe.core.calendar import DAY
from foreframe.data.series import Covariate
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP
from foreframe.models.decoder.effects.effect import Effect
from foreframe.models.decoder.effects.regression import MOST_STEPS, Link, Regression
from foreframe.models.decoder.effects.stretch import Stretch
from foreframe.models.decoder.effects.terms import Encoding, Term, cycles_of, kinds_of, terms_of
from foreframe.models.public_holidays import near_holidays

_JOINT = "\n"  # the name of a term of several covariates, which no column has
_JOINT_KNOTS = (0.03, 0.1, 0.3, 0.7, 0.9, 0.97)
_RECENT_WEEKS = 8  # that say how a Sunday differs from other days


def covariate_effects(
    stretch: Stretch,
    values: np.ndarray,
    floored: np.ndarray,
    future: list[Covariate],
    place: str | None,
) -> Effect:
    """The effect for (rows, back) values. Effects may multiply only the `floored` (rows,)."""
    columns = {one.name: stretch.news(one.name) for one in future}
    learned = slice(max(stretch.back - MOST_STEPS, 0), stretch.back)
    kinds = [kinds_of(one, columns[one.name][:, learned]) for one in future]
    parts = {
        name: np.zeros(stretch.wall.shape, np.float32)
        for name in [*columns, *["holidays"] * bool(place)]
    }
    lifts, optimism = np.empty((len(values), 1)), np.empty(len(values))
    for rows in _alike(kinds, len(values)):
        cycles, terms = cycles_of(stretch.wall[rows], stretch.data.clock.seconds), []
        for (name, column), kind in zip(columns.items(), kinds, strict=True):
            encoding = Encoding.of(kind[rows[0]], column[rows, learned])
            terms += terms_of(name, encoding, encoding.lines(column[rows]), cycles, stretch.period)
        links = Link.choices(values[rows, learned], floored[rows])
        targets = np.stack([link.of(values[rows]) for link in links])
        assumed = np.zeros((len(links), len(rows), stretch.back + stretch.ahead), np.float32)
        if place:
            assumed, more = _holiday_terms(stretch[rows], targets, place, cycles)
            targets, terms = targets - assumed[..., : stretch.back], terms + more
        # No covariate may stand in for the plain cycles. Those stay in the series.
        plain = [Term("", each, prior=1.0) for each in cycles]
        straight = [term for term in terms if term.prior == 1]
        regression = Regression(targets, links, straight + plain, stretch.period, shared=False)
        lifts[rows], units = regression.link.lifts, regression.link.units
        if place:
            parts["holidays"][rows] += units * assumed[regression.chosen, np.arange(len(rows))]
        numbers = [
            name for name, kind in zip(columns, kinds, strict=True) if kind[rows[0]] == "number"
        ]
        joint, shares = _joint_term(regression, straight, plain, numbers, learned)
        terms += joint
        coefficients, optimism[rows] = regression.solved(terms, plain)
        for term, found in zip(terms, coefficients, strict=True):
            if found.any():
                effect = units * term.effect(found)
                for name, share in shares.items() if term.name == _JOINT else [(term.name, 1)]:
                    parts[name][rows] += share * effect
    # The history was fitted, so what is left of it looks steadier than the future will be.
    # Choosing the terms flatters it about as much again as their coefficients do.
    whole = Effect.of(parts, lifts)
    return replace(whole, spreads=whole.factors * optimism[:, None] ** 2)


def _joint_term(
    regression: Regression,
    straight: list[Term],
    plain: list[Term],
    numbers: list[str],
    learned: slice,
) -> tuple[list[Term], dict[str, np.ndarray]]:
    """Bends in the sum of several numbers' straight effects, and each one's share in them.

    A price soars when demand is high and there is no wind, though neither alone would do it.
    """
    if len(numbers) < 2:
        return [], {}
    found = zip(straight, regression.solved(straight, plain)[0], strict=True)
    effects = {term.name: term.effect(each) for term, each in found if term.name in numbers}
    total = np.sum(list(effects.values()), 0)
    encoding = Encoding.of("number", total[:, learned], _JOINT_KNOTS)
    several = np.sum([effect.any(1) for effect in effects.values()], 0) > 1
    bends = encoding.bends(encoding.lines(total)) * several[:, None, None]
    size = np.sum([np.abs(effect) for effect in effects.values()], 0) + 1e-20
    return [Term(_JOINT, bends)], {name: np.abs(effect) / size for name, effect in effects.items()}


def _alike(kinds: list[np.ndarray], count: int) -> Iterator[np.ndarray]:
    """Places of the rows whose covariates are of the same kinds, and so have the same terms."""
    signatures = np.column_stack([np.zeros(count), *(kind == "switch" for kind in kinds)])
    groups = np.unique(signatures, axis=0, return_inverse=True)[1].ravel()
    return (np.flatnonzero(groups == group) for group in range(groups.max() + 1))


def _holiday_terms(
    stretch: Stretch, targets: np.ndarray, place: str, cycles: list[np.ndarray]
) -> tuple[np.ndarray, list[Term]]:
    """A holiday is first assumed to be like a Sunday. The terms can correct that.

    Returns the assumed effect on each of (links, rows, back) targets, and the terms.
    """
    step, assumed = (
        stretch.data.clock.seconds,
        np.zeros((len(targets), *stretch.wall.shape), np.float32),
    )
    days = stretch.local.astype("datetime64[D]")
    if step > LONGEST_CALENDAR_STEP:  # a week or a month, of which so many days are holidays
        length = round(step / DAY)
        within = np.arange(length) - (length - 1) * stretch.data.clock.labels_last_day
        held = near_holidays(place, days[..., None] + within)[..., 1].sum(2, dtype=np.float32)
        return assumed, [Term("holidays", held[:, None], prior=1.0)]
    before, on, after = near_holidays(place, days).astype(np.float32).transpose(2, 0, 1)[:, :, None]
    slots = min(max(int(DAY / step), 1), 96)
    weekday, slot = (
        (stretch.wall // DAY).astype(int) % 7,
        (stretch.wall / DAY % 1 * slots).astype(int),
    )
    recent = slice(max(stretch.back - int(_RECENT_WEEKS * 7 * DAY / step), 0), stretch.back)
    offsets = 7 * slots * np.arange(len(days))[:, None]
    own, sunday = offsets + weekday * slots + slot, offsets + 6 * slots + slot
    for effect, target in zip(assumed, targets, strict=True):
        usable = np.isfinite(target[:, recent]) & (on[:, 0, recent] == 0)
        keys, size = own[:, recent][usable], 7 * slots * len(days)
        with np.errstate(invalid="ignore"):
            profile = np.bincount(keys, target[:, recent][usable], size) / np.bincount(
                keys, None, size
            )
        effect[:] = np.nan_to_num(profile[sunday] - profile[own]) * on[:, 0]
    terms = [Term("holidays", each, prior=1.0) for each in (on, assumed[0][:, None])]
    terms += [Term("holidays", each) for each in (before, after)]
    return assumed, terms + [Term("holidays", on, each) for each in cycles]
