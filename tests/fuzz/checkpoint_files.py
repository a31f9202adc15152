"""Checkpoints: damaged, edited, or as a release with other kernels might have written them."""

import functools
import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from mutations import spoil_document, spoilt_bytes
from problem_files import SQUARE, TABLE

import metanneal as ma
from metanneal.engine.checkpoint.file import checksum_of
from metanneal_graphs import coloring, max_cut, tsp

STEPS = 30


@functools.cache
def runs():
    """Each problem with the content of a checkpoint from half way, and the cost at the end."""
    problems = [
        tsp(points=np.arange(24).reshape(12, 2) ** 2 % 17),
        max_cut(np.array(SQUARE)),
        coloring(np.array(SQUARE), 3),
        ma.Problem(space=ma.use("continuous.box", bounds=[(-1, 1)] * 2), cost=lambda state: state @ state),
        ma.Problem(space=ma.use("synaptic.weights", **TABLE, hidden_layer_sizes=2), cost="synaptic.margin"),
        ma.Problem(
            space=ma.use("constructive.hidden_layer", **TABLE, max_units=3),
            cost="constructive.errors_and_units",
        ),
    ]
    found = []
    for problem in problems:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run")
            ma.anneal(problem, STEPS, seed=0, checkpoint=path, callback=lambda event: event.step > 15)
            found.append((problem, path.read_bytes(), ma.anneal(problem, STEPS, checkpoint=path).cost))
    return found


def spoil_an_array(arrays, names, rng):
    name = rng.choice(names)
    array = np.atleast_1d(arrays.pop(name))
    wild = array.copy()
    if wild.size:
        values = [-1, 2, 99, 2**31 - 1, -(2**31), 2**62] + [0.5, np.nan, np.inf] * (array.dtype.kind == "f")
        wild.flat[rng.randrange(wild.size)] = np.array(rng.choice(values)).astype(array.dtype)
    reshaped = [array[:-1], array[:0], array[None], np.concatenate([array, array]), np.zeros(())]
    dtype = rng.choice(["i1", "u8", "f2", ">f8", "?", "c16", "U3"])
    retyped = array if array.dtype.kind == "U" else array.astype(dtype)  # It may have been spoilt already.
    if rng.random() < 0.9:
        arrays[name] = rng.choice([wild, wild, wild, retyped, rng.choice(reshaped)])


def archived(arrays, rng=None):
    """With `rng`, one member declares a size that it does not have, or is compressed."""
    file, spoilt = io.BytesIO(), rng and rng.choice(sorted(arrays))
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member, header = io.BytesIO(), np.lib.format.header_data_from_array_1_0(array)
            if name == spoilt:
                header["shape"] = rng.choice([(2**27,), (2**40,), (2**62, 2**62), (-1,), array.shape])
            np.lib.format.write_array_header_1_0(member, header)
            method = rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]) if name == spoilt else None
            archive.writestr(f"{name}.npy", member.getvalue() + array.tobytes(), method)
    return file.getvalue()


def as_member(header):
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


def checkpoint(rng, path):
    problem, content, cost = rng.choice(runs())
    arrays = dict(np.load(io.BytesIO(content)))
    header = json.loads(arrays["header"].tobytes())
    sort = rng.choice(["bytes", "sizes", "header", "array", "release", "release"])
    if sort == "bytes":
        content = spoilt_bytes(content, rng)
    elif sort == "sizes":
        content = archived(arrays, rng)
    elif sort == "header":
        spoil_document(header, rng, ["steps"])
        content = archived(arrays | {"header": as_member(header)})
    elif sort == "array":
        spoil_an_array(arrays, sorted(arrays), rng)
        content = archived(arrays)
    else:
        del arrays["seal"]
        header["origin"]["releases"] = {"metanneal": "0.0"}
        arrays["header"] = as_member(header)
        for _ in range(2):
            of_parts = ("0/state", "0/best", "0/space", "0/move", "0/cost")
            spoil_an_array(arrays, [name for name in arrays if name.startswith(of_parts)] or ["header"], rng)
        content = archived(arrays | {"seal": checksum_of(arrays)})
    path.write_bytes(content)
    result = ma.anneal(problem, STEPS, checkpoint=path)
    problem.space.validate(result.state)
    assert result.steps == STEPS
    assert sort == "release" or result.cost == cost
