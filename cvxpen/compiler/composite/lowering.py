"""From a reading to a composite problem."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cvxpen.compiler.affine import Affine
from cvxpen.compiler.composite.centring import centred
from cvxpen.compiler.composite.constraints import as_simplex, read_constraints
from cvxpen.compiler.composite.coordinates import Coordinates
from cvxpen.compiler.composite.functions import Found, Origin, read_functions
from cvxpen.compiler.composite.stages import (
    Candidate,
    as_stage,
    candidates,
    choose_units,
    compose,
    split,
)
from cvxpen.compiler.predictor import explicit, read_design
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.separable.bounds import Box
from cvxpen.compiler.separable.losses import FoundLoss, find_loss
from cvxpen.compiler.terms import Terms
from cvxpen.errors import UnsupportedError
from cvxpen.terms.composite import Block, Composite
from cvxpen.terms.design import Design
from cvxpen.terms.maps import Map
from cvxpen.terms.matrices import Stored
from cvxpen.terms.proximal.composed import Composed, Stage
from cvxpen.terms.proximal.entrywise import Bounds, Squares
from cvxpen.terms.smooth import Smooth
from cvxpen.terms.vectors import Array

_LARGEST_LAZY = 2**27  # entries of a design that is not stored, but may have to be


@dataclass(frozen=True, eq=False)
class Lowered:
    """``composite + constant``, and the way back to the user's variables and constraints."""

    composite: Composite
    constant: Array
    coordinates: Coordinates
    box: Box
    origins: list[Origin | None]  # of each stage, then of each coupled block


class _Arrangement(NamedTuple):
    unit: Array
    stages: list[Stage]
    origins: list[Origin | None]
    rest: list[Found]


def lower(reading: Reading) -> Lowered:
    """Account for every term and constraint, or say which one cannot be."""
    if not reading.unknowns:
        raise UnsupportedError("the problem has no variables")
    loss, rest = _split_loss(reading.objective)
    reference = np.abs(rest.linear_coefficients()[1]).max(axis=1, keepdims=True)
    parts = read_functions(rest)
    box, constraints = read_constraints(reading)
    constant, tilt = rest.linear_coefficients()
    tilt[np.abs(tilt) <= 1e-13 * reference] = 0.0  # what a hinge took back, but for rounding

    plain = Coordinates.plain(reading.unknowns)
    unit, stages, origins, others = _arrange(parts + constraints, box.lower, box.upper, plain)
    if len(constraints) == 1 and (simplex := as_simplex(constraints[0], box)):
        attempt = _arrange([*parts, simplex[0]], simplex[1], box.upper, plain)
        if loss and all(isinstance(part.function, Squares) for part in attempt.rest):
            unit, stages, origins, others = attempt

    coordinates, squares, coupled = replace(plain, unit=unit), [], []
    for part in others:
        block = Block(part.function, Map(coordinates.matrix(part.matrix), part.offset))
        if isinstance(part.function, Squares):
            squares.append(block)
        else:
            coupled.append(block)
            origins.append(part.origin)
    if not (loss or squares or coupled):
        raise UnsupportedError("the objective has no loss")
    smooth = loss and _read_smooth(loss, coordinates)
    direct = Composed.of(stages, coordinates.size)
    composite = Composite(smooth, squares, coordinates.matrix(tilt), direct, coupled)
    composite, shifts = centred(composite)
    return Lowered(composite, constant, replace(coordinates, shifts=shifts), box, origins)


def _split_loss(objective: Terms) -> tuple[FoundLoss | None, Terms]:
    """The smooth loss, if there is one, and a copy of the rest. Squares that move are not it."""
    moving = [t for t in objective.terms if t.kind == "square" and t.weights[1].any()]
    fixed = [t for t in objective.terms if t.kind != "square" or not t.weights[1].any()]
    try:
        loss, rest = find_loss(replace(objective, terms=fixed))
    except UnsupportedError:
        return None, replace(objective, linear=dict(objective.linear))
    return loss, replace(rest, terms=rest.terms + moving)


def _arrange(parts: list[Found], lower: Array, upper: Array, plain: Coordinates) -> _Arrangement:
    """The functions whose proxes compose, and the rest."""
    parts = [piece for part in parts for piece in split(part)]
    found = [candidates(replace(part, matrix=plain.matrix(part.matrix))) or [] for part in parts]
    limits = plain.limits(lower, upper)
    if len(index := np.flatnonzero(np.isfinite(limits).any(axis=0))):
        found.append([Candidate(Bounds(limits[:, index]), index, np.ones(len(index)))])
    unit = choose_units([candidate for some in found for candidate in some], plain.size)
    offers = {
        k: staged
        for k, some in enumerate(found)
        if (staged := [s for c in some if (s := as_stage(c, unit))]) and len(staged) == len(some)
    }
    stages, taken = compose(list(offers.values()), plain.size)
    owners = {id(stage): k for k, offer in offers.items() for stage in offer}
    known = [part.origin for part in parts] + [None]
    used = {list(offers)[k] for k in taken}
    rest = [part for k, part in enumerate(parts) if k not in used]
    return _Arrangement(unit, stages, [known[owners[id(stage)]] for stage in stages], rest)


def _read_smooth(found: FoundLoss, coordinates: Coordinates) -> Smooth:
    predictor: Affine = found.predictor
    design, offset = read_design(predictor, len(coordinates.of), found.loss.weights)
    if any(not isinstance(m, Stored) and m.entries > _LARGEST_LAZY for m in design.matrices):
        raise UnsupportedError("the design is too large to multiply out")
    order = np.arange(coordinates.size)
    if not coordinates.merges:
        return Smooth(found.loss, design.reordered(order, 1 / coordinates.unit), offset)
    matrix, offset = explicit(predictor, len(coordinates.of))
    merged = coordinates.matrix(matrix)
    merged = merged if isinstance(merged, np.ndarray) else merged.tocsc().sorted_indices()
    return Smooth(
        found.loss, Design([Stored(merged)], order, np.ones(len(order)), 0 * order), offset
    )
