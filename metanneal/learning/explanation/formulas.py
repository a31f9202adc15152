"""A unit's sum as a polynomial in the table's own columns and in earlier units."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

_DIGITS = 4


def display_name(name: Any) -> str:
    """Format a name from the user: quoted unless it is an identifier, with control characters escaped."""
    return name if isinstance(name, str) and name.isidentifier() else repr(name)


def number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 9)}g}"


class Factor(NamedTuple):
    """A variable in a formula: a numeric column minus `origin`, a 0/1 indicator of `category`, or a unit."""

    kind: str
    name: str
    category: str = ""
    origin: float = 0.0
    spread: float = 1.0
    """How much its value varies. Terms are ordered by it."""
    distance: float = 0.0
    """How far its usual value is from 0."""

    def __str__(self) -> str:
        if self.kind == "category":
            return f"[{display_name(self.name)} = {display_name(self.category)}]"
        if self.origin:
            return f"({display_name(self.name)} {'-' if self.origin > 0 else '+'} {abs(self.origin):.15g})"
        return display_name(self.name)

    def to_dict(self) -> dict[str, Any]:
        if self.kind == "unit":
            return {"unit": self.name}
        extra = {"category": self.category} if self.kind == "category" else {"origin": self.origin}
        return {"column": self.name, **extra}


Product = tuple[Factor, ...]
Polynomial = dict[Product, float]
"""The coefficient of each product. The constant is that of the empty product."""


def multiplied(first: Polynomial, second: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(float)
    for left, left_weight in first.items():
        for right, right_weight in second.items():
            product = tuple(sorted(left + right))
            if len(product) == 2 and product[0].kind == "category" and product[0][:2] == product[1][:2]:
                if product[0] != product[1]:  # A row holds only one category.
                    continue
                product = product[:1]
            result[product] += left_weight * right_weight
    return result


@attrs.frozen
class Formula:
    """A constant plus weighted terms. Terms in columns are sorted: products first, then by largest effect."""

    terms: tuple[tuple[float, Product], ...]
    constant: float
    digits: int = _DIGITS
    """The significant digits that it is printed with."""

    @classmethod
    def of(cls, polynomial: Polynomial) -> "Formula":
        terms = [(weight, product) for product, weight in polynomial.items() if product and weight]
        if any(product[0].kind != "unit" for _, product in terms):
            terms.sort(key=lambda term: (len(term[1]) == 1, -_magnitude(term, 0)))
        # Large terms that nearly cancel need more digits.
        variation = max((_magnitude(term, 0) for term in terms), default=0)
        excess = max(_magnitude(term, 1) for term in terms) / variation if 0 < variation < math.inf else 1
        return cls(tuple(terms), polynomial.get((), 0.0), _DIGITS + int(math.log10(min(1e9, excess))))

    def as_sum(self) -> str:
        parts = [(self.constant, ()), *self.terms] if self.constant or not self.terms else self.terms
        return self._format_terms(parts)

    def as_inequality(self) -> str:
        """Format the condition `formula >= 0`."""
        if not self.terms:
            return "always" if self.constant >= 0 else "never"
        factors = [factor for _, product in self.terms for factor in product]
        if {factor[:2] for factor in factors} == {("category", factors[0].name)}:
            return self._as_membership()
        lead = self.terms[0][0]
        left = self._format_terms([(weight / lead, product) for weight, product in self._printed_terms()])
        return f"{left} {'>=' if lead > 0 else '<='} {number(-self.constant / lead, self.digits)}"

    def with_digits_for(self, values: Mapping[Factor, np.ndarray]) -> "Formula":
        """Return a copy with enough digits for the printed inequality to put each row on the correct side."""
        if not self.terms:
            return self
        lead, printed = abs(self.terms[0][0]), self

        def holds(terms: Any, digits: int) -> np.ndarray:
            parts = (
                float(number(weight / lead, digits)) * math.prod(values[factor] for factor in product)
                for weight, product in [(self.constant, ()), *terms]
            )
            return np.asarray(sum(parts)) >= 0

        exact = holds(self.terms, 17)
        while printed.digits < 17 and (holds(printed._printed_terms(), printed.digits) != exact).any():
            printed = attrs.evolve(printed, digits=printed.digits + 1)
        return printed

    def to_dict(self) -> dict[str, Any]:
        terms = [
            {"weight": weight, "factors": [factor.to_dict() for factor in product]}
            for weight, product in self.terms
        ]
        return {"constant": self.constant, "terms": terms}

    def _printed_terms(self) -> list[tuple[float, Product]]:
        """Return the terms to print, omitting those far smaller than the rounding error of the first."""
        least = _magnitude(self.terms[0], 0) * 10.0 ** -(self.digits + 4)
        return [self.terms[0], *(term for term in self.terms[1:] if _magnitude(term, 1) >= least)]

    def _as_membership(self) -> str:
        otherwise = self.constant >= 0
        exceptions = [only for weight, (only,) in self.terms if (self.constant + weight >= 0) != otherwise]
        if not exceptions:
            return "always" if otherwise else "never"
        listed = " or ".join(display_name(each.category) for each in sorted(exceptions))
        return f"{display_name(exceptions[0].name)} is {'anything but ' * otherwise}{listed}"

    def _format_terms(self, terms: Any) -> str:
        words = []
        for weight, product in terms:
            size, factors = number(abs(weight), self.digits), list(map(str, product))
            factors = [f"{factors[0]}^2"] if len(product) == 2 and product[0] == product[1] else factors
            words += [
                "-" if weight < 0 else "+",
                "*".join(factors if size == "1" and factors else [size, *factors]),
            ]
        return words[0].strip("+") + " ".join(words[1:])


def _magnitude(term: tuple[float, Product], share_of_distance: float) -> float:
    return abs(term[0]) * math.prod(each.spread + share_of_distance * each.distance for each in term[1])
