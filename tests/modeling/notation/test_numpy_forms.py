"""Every supported NumPy function, in each form of its arguments, against NumPy on the variables' values."""

import numpy as np
import pytest
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view

import metanneal as ma
from metanneal_modeling import Model
from metanneal_modeling.expressions.nodes import bounds_of
from metanneal_modeling.notation import numpy_functions
from metanneal_modeling.operations.elementwise import UFUNCS

REDUCTIONS = ["sum", "min", "max", "any", "all", "mean", "var", "std"]
NAMES = UFUNCS.keys() - {"where"}
AXES = ["", "0", "-1", "axis=1", "axis=None", "axis=np.int64(1)"]
REDUCING = [*AXES, "(0, 2)", "axis=()", "axis=(-1, 0), keepdims=True", "keepdims=True"]
# `a` and `b` have the shape (2, 3, 4) and take each type in turn. `i` holds 0 to 2, and `p` is a permutation.
FORMS = [
    *(f"np.{name}(a, {how})" for name in [*REDUCTIONS, "amin", "amax"] for how in REDUCING),
    *(f"a.{name}({how})" for name in REDUCTIONS for how in AXES[:4]),
    *(f"np.{name}(a, {how})" for name in ("ptp", "count_nonzero") for how in REDUCING),
    *(f"np.{name}(a, 2, ddof={ddof})" for name in ("var", "std") for ddof in (1, 0.5, 4, 6)),
    *(f"np.cumsum(a, {how})" for how in AXES),
    *(
        f"np.{name}.{method}(a, {how})"
        for name in ("add", "minimum", "maximum")
        for method in ("reduce", "accumulate")
        for how in AXES
    ),
    *(f"np.{name}.reduce(a, {how})" for name in ("logical_and", "logical_or", "add") for how in REDUCING),
    *(
        f"np.linalg.norm({x}, {order}, {how})"
        for x in ("a", "a[0]", "a[0, 0]")
        for order in ("None", "1", "2", "np.inf")
        for how in ("", "0", "np.int64(-1)", "(0,)", "axis=0, keepdims=True")
        if how or order == "None" or x == "a[0, 0]"
    ),
    *(f"np.{name}(a)" for name in NAMES if getattr(np, name).nin == 1),
    *(
        f"np.{name}({operands})"
        for name in [*NAMES - {"power"}, "logical_and", "logical_or", "logical_xor"]
        if getattr(np, name).nin == 2
        for operands in ("a, b", "a, 2", "-1.5, a", "a, True", "a, np.int16([0, 1, 2, 200])", "i[:, None], a")
    ),
    *"""
    np.logical_not(a); +a; a ** 2; a ** 2.0; a ** 3; a ** 0; a ** 0.5; a ** -1.0; 2 ** i; (-2) ** i; a ** i[:, None]
    np.subtract.outer(a[0], i); np.multiply.outer([1, 2], a); np.less.outer(a[0, 0], b[1]); np.outer(a, i)
    np.outer([1, 2], a); np.where(a, b, 1); np.where(a > 0, 0.5, i[:, None]); np.where([1, 0, 0, 1], a, b)
    np.clip(a, -1, 2); np.clip(a, 2, -1); np.clip(a, None, b); np.clip(a, 0.5, None); a.clip(1); a.clip(max=1)
    a.clip(min=0, max=b); np.clip(3, a, b); np.round(a); np.round(a, 1); np.round(a * 7, -1); a.round(decimals=2)
    np.trace(a); np.trace(a, 1, 1, 2); a[0].trace(offset=-1); np.diagonal(a); a.diagonal(1, 2, 1)
    np.concatenate([a, b]); np.concatenate((a, b > 0), -1); np.concatenate([a, i], axis=None); np.concatenate(a)
    np.concatenate([i, [1.5]]); np.stack([a, b], -1); np.stack([a, np.ones((2, 3, 4))], axis=1); np.stack([i[0], 2])
    np.hstack([a, b]); np.hstack([i, 1, a[0, 0, 0]]); np.vstack([a, b]); np.vstack([i, i]); np.vstack([i[0], 1])
    np.column_stack([i, a[0]]); np.column_stack([a, b]); np.append(a, 1); np.append([1], a); np.append(a, b, 1)
    np.pad(a, 1); np.pad(a, (1, 2), constant_values=(3, 2.5)); np.pad(a, [(0, 1), (2, 0), (1, 1)]); np.pad(a, [[1]])
    np.pad(a, 2, 'edge'); np.pad(a, 5, 'wrap'); np.pad(a, (1, 6), mode='reflect'); np.pad(a, 5, 'symmetric')
    np.pad(a[0], 1, constant_values=[(1, 2), (3, 4)]); np.pad(a[:0], 1); np.pad(a[0], [[1], [2]]); np.pad(a, {-1: 2})
    np.diff(a); np.diff(a, 2); np.diff(a, 0, prepend=1); np.diff(a, 9); np.diff(a, axis=0, append=b)
    np.diff(a, 1, 1, 0.5); np.diff(a, prepend=True); np.diff([1, 2], prepend=i)
    np.bincount(i, minlength=3); np.bincount(i, None, 5); np.bincount(i, a[0, :, 0], 3); np.bincount(i > 0, minlength=2)
    np.bincount([0, 4, 4], a[0, :, 0]); np.bincount(i, weights=[0.5, 1, 2], minlength=4)
    np.argsort(p); p.argsort(0); np.argsort(np.argsort(p), kind='stable'); np.argsort(p, axis=None); np.argsort(p, 1)
    np.isin(a, [1, -2]); np.isin(a, 1); np.isin(a, [0.5, 2.0], invert=True); np.isin([0, 1], a); np.isin(a, b[0])
    np.isin(a, []); np.isin(i, range(1, 3)); np.isin(a, [True]); np.isin(i, [[0], [2]], True, True)
    np.take(a, 5); np.take(a, [[0, -1]], 1); a.take(i, axis=-1); np.take(a, i); np.take(a, [True, False], 0)
    np.take(a, (0, 1)); np.take(a, (0, 1), 1); np.take(a, i > 0, 0); np.take(a, [], 0)
    np.take_along_axis(a, i[None, None], 2); np.take_along_axis(a, np.zeros((2, 1, 1), int), 1)
    np.take_along_axis(np.arange(9).reshape(3, 3), i[:, None], axis=1); np.take_along_axis(a, i, None)
    np.dot(a, b[0, 0]); np.dot(a, b[0].T); np.dot(i, a[0]); a.dot(2); np.dot([1, 2, 3], i); a[0, 0].dot(b[0, 0])
    a @ b[0, 0]; i @ a; a @ b.transpose(0, 2, 1); np.matmul(np.ones((5, 1, 2, 3)), a); [1, 2, 3] @ a[0]
    a[0] @ scipy.sparse.csr_array(np.eye(4, k=1)); a[0] @ scipy.sparse.coo_matrix(np.eye(4, 2, dtype=bool))
    a[0][np.ix_(i, [0, 3])]; a[0][np.ix_([True, False, True], i)]; a[np.ix_([1], i, i)]
    a.reshape(4, 6); a.reshape((-1, 2), order='F'); np.reshape(a, 24); a.ravel(); np.ravel(a, 'F'); a.flatten('F')
    a.T; a.transpose(1, 0, 2); a.transpose((2, 0, 1)); np.transpose(a, axes=[1, 2, 0]); np.moveaxis(a, [0, 1], [2, 0])
    a.swapaxes(0, -1); a[:1].squeeze(); np.squeeze(a[:1, :1], 1); np.expand_dims(a, (0, -1)); np.atleast_1d(i[0])
    np.atleast_2d(i); np.roll(a, 5); np.roll(a, (1, -2), (0, 2)); np.roll(a, shift=1, axis=1); np.flip(a)
    np.flip(a, (0, 2)); np.fliplr(a); np.flipud(a); np.rot90(a); np.rot90(a, 3, (1, 2)); np.repeat(a, 2)
    a.repeat([1, 0, 2], axis=1); np.repeat(a, repeats=[2], axis=0); np.tile(a, 2); np.tile(i, reps=(2, 1, 2))
    np.broadcast_to(i, (2, 3)); np.delete(a, 3); np.delete(a, [0, -1], 2); np.delete(i, [True, False, False])
    np.delete(a, obj=slice(1, None), axis=1); sliding_window_view(a, 2, axis=1); sliding_window_view(a[0], (2, 3))
    a[True]; a[..., None, -1]; a[[True, False]]; a[:, i, [0, 1, 3]]; a[1, :, i]; a[np.eye(2, 3) > 0, i[:2]]; a[()]
    a[:, i[0]]; a[..., i[:, None], i]; a[None, 0, i]; a[:, (0, 2)]; a[:, range(2)]; a[:, np.uint8([1])]; a[:, i - 3]
    a.astype(bool); a.astype(int); a.astype('float64'); a.astype(np.int8); a.mean(); np.mean(a[:0], 1); a[:0].sum(0)
    np.shape(a); np.ndim(a); np.size(a); np.size(a, 1); sum(a); a[0, 0, 0].sum(); np.cumsum(a[0, 0, 0])
    """.replace("\n", ";").split(";"),
]
FORMS = sorted({form.strip() for form in FORMS} - {""})
# A count of whole weights stays whole. Older NumPy rounded whole numbers to reals, and squared booleans to whole ones.
OTHER_TYPES = {"np.bincount(i, a[0, :, 0], 3)", "np.bincount([0, 4, 4], a[0, :, 0])"}
OTHER_TYPES |= {"np.ceil(a)", "np.floor(a)", "np.trunc(a)", "a ** 2.0"}
# NumPy takes them, but a model refuses them and says why.
REFUSED = {
    "a.T.ravel('K')": "no layout",
    "a.T.reshape(-1, order='A')": "no layout",
    "a.astype(np.uint8)": "wrap around",
    "np.sum(a, 0, float)": "Leave that argument out",
    "np.sum(a, where=b > 0)": "Leave that argument out",
    "np.max(a, initial=5)": "Leave that argument out",
    "np.take(a, [99], mode='wrap')": "Leave that argument out",
    "np.add(a, b, dtype=float)": "Leave it out",
    "np.pad(a, 1, 'mean')": "does not work",
    "np.linalg.norm(a[0], 1)": "does not work",
    "np.atleast_1d(a, [1])": "one array",
    "np.isin(a, {1, 2})": "takes booleans",
    "i * np.matrix(np.eye(3))": "Write @",
    "i * scipy.sparse.csr_matrix(np.eye(3))": "Write @",
    "Model().constant(scipy.sparse.csr_matrix(np.eye(3))).T * i": "Write @",
    "Model().constant(np.matrix(np.eye(3))) * i": "Write @",
    "i * np.ma.array([1, 2, 3], mask=[0, 1, 0])": "masked",
    "np.ma.array([1, 2, 3], mask=[0, 1, 0]) + i": "wrap the data",
    "i * [np.ma.array([1, 2, 3], mask=[0, 1, 0])]": "masked",
    "i[np.ma.array([0, 1], mask=[0, 1])]": "masked",
    "np.tile(a, 10**10)": "limit",
    "np.tile(a[:0], (10**6, 10**6))": "limit",
    "np.tile(a, 10**30)": "limit",
    "np.repeat(a, 10**10, axis=0)": "limit",
    "i.repeat([1, 10**12, 1])": "limit",
    "np.pad(a, 10**4)": "limit",
    "np.pad(i, (0, 10**11), 'wrap')": "limit",
    "i * range(10**11)": "limit",
    "i[range(10**11)]": "limit",
}


def variables(dtype):
    rng, m = np.random.default_rng(0), Model()
    a, b = (m.integers((2, 3, 4), -4, 4, start=rng.integers(-4, 5, (2, 3, 4))) for _ in range(2))
    a, b = {"bool": (a > 0, b > 0), "int": (a, b), "float": (a / 4, b / 2)}[dtype]
    return m, {
        "a": a,
        "b": b,
        "i": m.choices(3, 3, start=[2, 0, 1]),
        "p": m.permutation(4, start=[2, 0, 3, 1]),
    }


def evaluated(form, names):
    with np.errstate(all="ignore"):
        return eval(
            form,
            {"np": np, "scipy": scipy, "sliding_window_view": sliding_window_view, "Model": Model},
            names,
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["bool", "int", "float"])
def test_each_form_gives_what_numpy_gives(dtype):
    m, names = variables(dtype)
    solution, wrong = m.solve(0, check=True), []
    plain = {name: solution[each] for name, each in names.items()}
    for form in FORMS:
        try:
            expected = np.asarray(evaluated(form, plain))
        except (TypeError, ValueError, IndexError):
            continue
        try:
            built = evaluated(form, names)
            found = np.asarray(solution[built] if hasattr(built, "node") else built)
            assert found.shape == expected.shape
            # NumPy computes a function of booleans in half precision.
            rounding = 10 * np.finfo(expected.dtype).eps if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(found, expected, rtol=rounding, atol=1e-15)
            assert found.dtype.kind == expected.dtype.kind.replace("u", "i") or form in OTHER_TYPES
            if hasattr(built, "node"):
                low, high = bounds_of(built.node)
                assert not ((found < low - 1e-9) | (found > high + 1e-9)).any()
        except (AssertionError, ma.MetannealError) as error:
            wrong.append(f"{form}: {str(error).strip()[:60]}")
    assert not wrong, "\n".join(wrong)


def test_the_forms_cover_every_function():
    text = " ".join(FORMS)
    functions = [*numpy_functions._FUNCTIONS, *numpy_functions._REARRANGEMENTS]
    assert [each.__name__ for each in functions if f"{each.__name__}(" not in text] == []


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("form", REFUSED)
def test_a_form_that_would_mean_something_else_is_refused(form):
    with pytest.raises(ma.MetannealError, match=REFUSED[form]):
        evaluated(form, variables("int")[1])


def test_arguments_are_copied():
    m, names = variables("int")
    dropped, counts = np.array([0]), [[1, 0, 2]]
    kept, repeated = np.delete(names["i"], obj=dropped), np.repeat(names["i"], repeats=counts[0])
    dropped[0], counts[0][:] = 1, [0, 3, 0]
    solution = m.solve(0, check=True)
    assert (solution[kept].tolist(), solution[repeated].tolist()) == ([0, 1], [2, 1, 1])
