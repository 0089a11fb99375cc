"""What s(), te() and ti() ask for, read from a formula and checked."""

import math
from dataclasses import dataclass
from typing import Any

from fdalab.core.bases import MAX_BASIS_SIZE
from fdalab.core.checks import as_count, check_choice, suggestion
from fdalab.core.syntax import Node

SMOOTHS = ("s", "te", "ti")
BASES = ("tp", "ts", "cr", "cs", "cc", "ps", "re")
_OPTIONS = ("k", "bs", "m", "by", "id", "sp", "fx")


@dataclass(frozen=True)
class Margin:
    """One basis: all of an s(), or one factor of a tensor product."""

    covariates: tuple[Node, ...]
    bs: str
    k: int | None
    m: tuple[int, ...]


@dataclass(frozen=True)
class Spec:
    """One smooth term as it was written."""

    function: str
    margins: tuple[Margin, ...]
    by: Node | None
    id: Any
    sp: tuple[Any, ...]
    unpenalised: bool

    @property
    def covariates(self) -> tuple[Node, ...]:
        return tuple(node for margin in self.margins for node in margin.covariates)

    @property
    def label(self) -> str:
        return f"{self.function}({','.join(node.text for node in self.covariates)})"

    @property
    def random(self) -> bool:
        return self.function == "s" and self.margins[0].bs == "re"

    @property
    def least_size(self) -> int:
        """A lower limit on the number of coefficients, known before any basis is built."""
        sizes = (1 if each.bs == "re" else each.k or 9 for each in self.margins)
        return max(math.prod(size - (self.function == "ti") for size in sizes) - 1, 0)

    def names(self) -> list[str]:
        """Return the columns that the term uses."""
        nodes = [*self.covariates, *([self.by] if self.by else [])]
        return [name for node in nodes for name in node.names()]


def read_spec(call: Node) -> Spec:
    """Return what a call of s(), te() or ti() asks for."""
    tensor, covariates, nodes = call.value != "s", call.arguments, dict(call.options)
    known = (*_OPTIONS, "d") if tensor else _OPTIONS
    for name in nodes:
        if name not in known:
            raise ValueError(f"{call.text} has no option {name!r}. {suggestion(name, known)}")
    if not covariates or not all(node.names() for node in covariates):
        raise ValueError(f"{call.text} must list columns, then named options, as in s(x, k=10).")
    if len(set(covariates)) < len(covariates):
        raise ValueError(f"{call.text} names a covariate twice.")
    by = nodes.pop("by", None)
    if by is not None and by.kind == "constant":
        by = Node("name", by.value, text=by.value) if isinstance(by.value, str) else None
    options = {name: node.literal() for name, node in nodes.items()}
    if isinstance(options.get("id"), list) or isinstance(options.get("fx"), list | str):
        raise ValueError(f"In {call.text}, id must be one label, and fx TRUE or FALSE.")

    sizes = [len(covariates)]
    if tensor:
        listed = _as_list(options.get("d", [1] * len(covariates)))
        sizes = [as_count(each, f"d in {call.text}") for each in listed]
        if sum(sizes) != len(covariates):
            raise ValueError(f"d in {call.text} must add up to the number of covariates.")

    def for_each_margin(name: str) -> list[Any]:
        values = _as_list(options.get(name)) if tensor or name != "m" else [options.get(name)]
        if len(values) not in (1, len(sizes)):
            raise ValueError(f"{name} in {call.text} needs one value for each of its bases.")
        return values * (len(sizes) // len(values))

    margins = []
    for size, bs, k, m in zip(sizes, *map(for_each_margin, ("bs", "k", "m")), strict=True):
        bs = ("cr" if tensor and size == 1 else "tp") if bs is None else bs
        check_choice(bs, f"The basis bs in {call.text}", BASES)
        if size > 1 and bs not in ("tp", "ts", "re"):
            raise ValueError(
                f"bs={bs!r} takes one covariate. For {call.text}, use te() or bs='tp'."
            )
        if k in (None, -1):
            k = 5**size if tensor else None
        else:
            k = as_count(k, f"k in {call.text}", least=2, most=MAX_BASIS_SIZE)
        orders = [each for each in _as_list(m) if each is not None]
        orders = [as_count(each, f"m in {call.text}", least=0, most=6) for each in orders]
        margins.append(Margin(covariates[:size], bs, k, tuple(orders)))
        covariates = covariates[size:]
    sp = tuple(_as_list(options.get("sp", [])))
    return Spec(call.value, tuple(margins), by, options.get("id"), sp, bool(options.get("fx")))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
