"""The package keeps every name in test/interface/python.txt."""

import inspect

import tracelith
import tracelith.dask
from conftest import ROOT

LISTING = ROOT / "test" / "interface" / "python.txt"
PROTOCOLS = ("__arrow_c_stream__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__", "_repr_html_")


def parameters(function):
    listed = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(listed, 1):
        default = "" if one.default is one.empty else f"={one.default!r}"
        yield {one.KEYWORD_ONLY: f"*, {one.name}{default}", one.VAR_KEYWORD: "**"}.get(
            one.kind, f"{place}: {one.name}{default}"
        )


def describe(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from (f"{name}({parameter})" for parameter in parameters(thing))
    elif inspect.isclass(thing):
        yield from (f"{name} derives from {base.__name__}" for base in thing.__bases__ if base is not object)
        for member in {*vars(thing), *vars(thing).get("__annotations__", ())}:
            if member in PROTOCOLS:
                yield f"{name}.{member}"
            elif not member.startswith("_"):
                yield from describe(f"{name}.{member}", vars(thing).get(member))


def test_the_listing_is_what_the_package_offers():
    found = set()
    for module, names in ((tracelith, [*tracelith.__all__, "__version__"]), (tracelith.dask, tracelith.dask.__all__)):
        for name in names:
            found.update(describe(f"{module.__name__}.{name}", getattr(module, name)))
    pinned = {line for line in LISTING.read_text().splitlines() if line and not line.startswith("#")}
    assert not pinned - found, "released names are lost:\n" + "\n".join(sorted(pinned - found))
    assert not found - pinned, f"add to {LISTING}:\n" + "\n".join(sorted(found - pinned))
