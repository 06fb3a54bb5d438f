from typing import NamedTuple

import numba
import pytest

from cvxpen.solvers.working_set.descent import descend
from cvxpen.terms import compiled


def test_a_repeated_class_name_is_refused():
    class Columns(NamedTuple):
        values: float

    with pytest.raises(TypeError, match="already called Columns"):
        compiled.compiled(Columns)


@pytest.mark.parametrize("edited", ["cvxpen.terms.losses.logistic", "cvxpen.terms.vectors"])
def test_an_edit_to_what_a_kernel_calls_changes_its_cache_name(edited, monkeypatch):
    module, read = descend.py_func.__module__, compiled._source
    assert descend.py_func.__qualname__.endswith(compiled._digest.__wrapped__(module))
    monkeypatch.setattr(compiled, "_source", lambda name: read(name) + "#" * (name == edited))
    assert not descend.py_func.__qualname__.endswith(compiled._digest.__wrapped__(module))


class Stick(NamedTuple):
    length: float


def test_our_methods_do_not_hide_the_fields_of_other_peoples_tuples():
    assert numba.njit(lambda stick: stick.length)(Stick(2.0)) == 2.0
