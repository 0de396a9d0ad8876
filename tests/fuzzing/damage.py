"""Ways to damage bytes and JSON values."""

VALUES = [
    None, True, False, 0, 1, -1, 2, 3, 7, 100, 10**4, 10**6, 10**9, 10**12, 10**30, 0.5, -2.5,
    1e300, "", "x", "day", "US", "h", "MS", "grid", "future", "2024-01-01", "\0", "\ud800", [],
    [0], [1, 2], [-1], [10**9], ["x"], [[]], [None], {}, {"x": 1},
]  # fmt: skip


def damaged_bytes(data, rng):
    data, at = bytearray(data), rng.randrange(len(data) + 1)
    size = rng.choice([1, 1, 1, 2, 4, 16, 200])
    match rng.randrange(6):
        case 0:
            del data[at:]
        case 1:
            del data[at : at + size]
        case 2:
            data[at:at] = data[rng.randrange(len(data) + 1) :][:size]
        case 3:
            data[at : at + size] = bytes([rng.choice([0, 255])]) * size
        case _:
            data[at : at + size] = rng.randbytes(size)
    return bytes(data)


def damaged_json(value, rng):
    """A copy with one part, at any depth, changed or gone."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        nudged = type(value) is int and rng.random() < 0.4
        return value + rng.choice([-1, 1]) if nudged else rng.choice(VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.08:
        del value[key]
    else:
        value[key] = damaged_json(value[key], rng)
    return value
