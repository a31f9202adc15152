"""Ways to spoil a file: by its bytes, by its words, or by the values that it holds."""

import copy
import math
import re

WORDS = [
    *b"0 1 2 3 -1 -0 1.5 1e99 -1e99 1e-320 1e999 nan inf 4294967296 9223372036854775808 0x10 1_0 1,5".split(),
    *b'EOF : = . , " [ ] { } # \\ \x00 \xff \xef\xbb\xbf \xc2\xb2 \xd9\xa3 \\ud800 true null'.split(),
    *(b"", b"\n", b"\r", b"9" * 5000, b"0x" + b"f" * 5000, b"[" * 5000, b"a." * 30_000),
]
NUMBERS = [0, 1, 2, 3, 7, -1, 0.0, 0.5, -0.5, 1e-9, 1e-320, 1e-200, 1e30, 1e200, 1.7e308, -1.7e308]
NUMBERS += [2**31, 2**62, 2**63, -(2**63), 10**400, math.inf, -math.inf, math.nan]
OTHERS = [True, False, None, "", "a", "auto", "\0", "*/ $\\frac{$ \n", "é" * 5000, {}, {"a": 1}, {"a": {}}]
OTHERS += [[], [[]], [1], [0, 0], [[0]], [[1, 2], [3]], ["a", 1], [[[1]]], [{}], [-1, 2**62], [math.nan]]


def spoilt_bytes(content, rng):
    at, length = rng.randrange(len(content) + 1), rng.choice([1, 1, 2, 4, 8, 64])
    before, middle, after = content[:at], content[at : at + length], content[at + length :]
    return rng.choice(
        [
            before,
            before + after,
            before + middle * 2 + after,
            before + rng.randbytes(len(middle)) + after,
            before + b"\xff" * len(middle) + after,
            before + bytes(byte ^ 1 << rng.randrange(8) for byte in middle) + after,
        ]
    )


def spoilt_text(content, rng, keywords=()):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        sort = rng.random()
        if sort < 0.2:
            content = spoilt_bytes(content, rng)
        elif sort < 0.4:
            content = b"\n".join(_rearranged(content.split(b"\n"), rng))
        else:
            pieces = re.split(rb"([\w.+-]+)", content)
            word = rng.choice(rng.choice([WORDS, WORDS[:9], keywords or WORDS, pieces[1::2] or WORDS]))
            pieces[min(rng.randrange(len(pieces)) | 1, len(pieces) - 1)] = word
            content = b"".join(pieces)
    return content


def _rearranged(items, rng):
    at = rng.randrange(len(items))
    rest = items[:at] + items[at + 1 :]
    there = rng.randrange(len(items))
    moved = [*rest[:there], items[at], *rest[there:]]
    return rng.choice([rest, moved, [*items, copy.deepcopy(items[at])], items[:at], items[:1]])


def places_in(value):
    """Each container in a document with each of its keys. Of a list only a few, or its numbers would be all."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    is_data = isinstance(value, list) and not any(isinstance(item, dict | str) for item in value)
    for key in keys[-1:] if is_data else keys:
        yield value, key
        yield from places_in(value[key])


def odd_value(rng, names):
    return copy.deepcopy(rng.choice(rng.choice([NUMBERS, NUMBERS, OTHERS, names])))


def spoil_document(document, rng, names):
    """Change one value in place. `names` are texts that mean something in its format."""
    if not (places := list(places_in(document))):
        return
    owner, key = rng.choice(places)
    old, sort = owner[key], rng.random()
    if sort < 0.1:
        del owner[key]
    elif sort < 0.2:
        other, its_key = rng.choice(places)
        owner[key] = copy.deepcopy(other[its_key])
    elif sort < 0.4 or not old:
        owner[key] = odd_value(rng, names)
    elif isinstance(old, str):
        owner[key] = rng.choice([*names, *OTHERS[3:9]])
    elif isinstance(old, list) and sort < 0.7:
        owner[key] = _rearranged(old, rng)
    else:
        owner[key] = _filled(old, rng.choice(NUMBERS))


def _filled(value, number):
    if isinstance(value, list):
        return [_filled(item, number) for item in value]
    return number if type(value) in (int, float) else value
