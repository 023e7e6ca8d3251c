"""Finds a table's columns by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

from service.errors import Fault, Invalid

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

_NUMBERED = re.compile(r"(.*?)[\s_.(\[-]*(\d{1,9})[)\]]?", re.DOTALL)


def folded(name: str) -> str:
    """Without what typing a name again may change."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def escaped(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def unescaped(cell: str) -> str:
    return cell[1:] if escaped(cell[1:]) == cell != cell[1:] else cell


def family_of(name: str) -> tuple[str, int] | None:
    """The stem and the number of a name such as `p[3]` or `p_003`."""
    match = _NUMBERED.fullmatch(name.strip()) if len(name) < 300 else None
    return (match[1], int(match[2])) if match else None


class Columns:
    """Gives each column out once. An exact name wins, so that `E` and `e` stay apart."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [unescaped(name).strip() for name in names]
        self._taken: set[int] = set()
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for place, name in enumerate(self.names):
            self._exact[name].append(place)
            self._loose[folded(name)].append(place)

    def take(self, wanted: Sequence[str]) -> dict[str, int]:
        """The places of those that are there."""
        found: dict[str, int] = {}
        for index, key in ((self._exact, str.strip), (self._loose, folded)):
            for name in wanted:
                places = [place for place in index.get(key(name), []) if place not in self._taken]
                if name in found or not places:
                    continue
                if len(places) > 1:
                    listed = " and ".join(str(place + 1) for place in places[:2])
                    fault = Fault(f"columns {listed}", f"both are named like {name!r}; rename one")
                    raise Invalid.listing("invalid_table", [fault])
                found[name] = places[0]
                self._taken.add(places[0])
        return found

    def take_family(self, stem: str) -> list[int]:
        """The numbered columns of a field, in the order of their numbers."""
        places = [place for _, place in sorted(self._families.get(folded(stem), [])) if place not in self._taken]
        self._taken.update(places)
        return places

    def take_place(self, place: int) -> int:
        self._taken.add(place)
        return place

    def left(self) -> list[int]:
        return [place for place in range(len(self.names)) if place not in self._taken]

    def hint(self, name: str) -> str:
        """For a name that has no column."""
        spare = {folded(self.names[place]): self.names[place] for place in self.left()}
        nearest = get_close_matches(folded(name), spare, n=1, cutoff=0.5)
        return f"if it is {spare[nearest[0]][:200]!r}, rename that" if nearest else "add one with that name"

    @cached_property
    def _families(self) -> dict[str, list[tuple[int, int]]]:
        families = defaultdict(list)
        for place, name in enumerate(self.names):
            if family := family_of(name):
                families[folded(family[0])].append((family[1], place))
        return families
