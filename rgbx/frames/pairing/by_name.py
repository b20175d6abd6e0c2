"""Matching two sets of names, each of which has several spellings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

Spell = Callable[[str], Sequence[str]]


def candidates(
    names: Collection[str], spell: Spell, others: Collection[str], spell_other: Spell
) -> dict[str, list[str]]:
    """For each name that has any, the others that it fits best. Several are an ambiguity.

    A name fits with all its folders first. Then either side may lack the leading ones, as where a
    labelling tool has flattened them.
    """
    found = {name: [name] for name in names if name in others}
    if len(found) == len(names):
        return found
    whole: dict[str, list[str]] = defaultdict(list)
    shortened: dict[str, list[str]] = defaultdict(list)
    for other in others:
        spellings = spell_other(other)
        for spelling in dict.fromkeys(spellings):
            whole[spelling].append(other)
        for tail in dict.fromkeys(_tails(spellings)):
            shortened[tail].append(other)
    for name in (name for name in names if name not in found):
        spellings = spell(name)
        fits = chain(
            map(whole.get, spellings),
            map(whole.get, _tails(spellings)),
            map(shortened.get, spellings),
        )
        if best := next(filter(None, fits), None):
            found[name] = best
    return found


def one_to_one(found: dict[str, list[str]]) -> dict[str, str]:
    """Those that are certain. Of several claims on one name, only its very own holds."""
    claims = defaultdict(list)
    for name, others in found.items():
        if len(others) == 1:
            claims[others[0]].append(name)
    return {
        other if other in names else names[0]: other
        for other, names in claims.items()
        if len(names) == 1 or other in names
    }


def _tails(spellings: Sequence[str]) -> Iterator[str]:
    for spelling in spellings:
        while "/" in spelling:
            spelling = spelling.partition("/")[2]
            yield spelling
