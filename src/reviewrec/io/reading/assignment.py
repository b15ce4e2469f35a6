"""Choose the column for each role, by its name and its content together."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewrec.errors import Ambiguous
from reviewrec.io.reading.keys import (
    ENOUGH,
    is_employer,
    is_title_of_work,
    is_user,
    item_evidence,
    names_makers,
    wrote_the_item,
)
from reviewrec.io.reading.naming import CLEAR, ORDER_ROLES, PLAIN, REVIEW_ROLES, Naming
from reviewrec.io.reading.profiles import POOR, SHORT, TYPICAL, Profile
from reviewrec.io.reading.relations import (
    agree,
    describes,
    determines,
    in_other_language,
    is_name_of,
    overlap,
)
from reviewrec.io.reading.table import RawTable, quote
from reviewrec.io.reading.tone import agreement, may_agree, tones
from reviewrec.io.reading.words import UNKNOWN, is_question, meanings, plain

FIXED_NAMES = ("user", "item", "rating", "time", "text", "title", "helpful", "review_id", "status")
"""A column with just such a name has that role, unless its content is poor and another column will do."""
LEAST_HINT = 0.27
_FIXED, _KEY, _NAMELESS = 2.0, 0.45, 0.2
_CONTENT_WEIGHT, _NEAR = 0.2, 0.025
_SHARED_ROLES = ("name", "alias")
_BY_CONTENT = ("rating", "time", "text")
_BEYOND_DOUBT = dict.fromkeys(_BY_CONTENT, PLAIN) | {"user": 0.84}  # An "author" may be a book's.
_SAYS_NOTHING = {UNKNOWN, "time", "score"}  # "Data" and "note" mean a date and a rating in some languages.
_SAYS_LITTLE = _SAYS_NOTHING | {"vague", "review", "comment", "person", "rating", "overall"}
_ALLOWED = {
    "rating": _SAYS_LITTLE | {"recommend"},
    "time": _SAYS_LITTLE | {"day", "created", "published"},
    "text": _SAYS_LITTLE | {"text"},
}
"""A column whose name has no other meanings may still play the role, if its content is typical."""
_NEVER = {"reply", "retrieved", "order", "id", "link", "email", "name", "title", "brand", "status"}
_COUNTED = {"count", "number", "total", "helpful", "helpfulness", "unhelpful", "vote", "like", "dislike"}
_COUNTED |= {"up", "down", "positive", "negative", "page", "time", "year", "month", "day"}
_VETOES = {
    "rating": _NEVER | _COUNTED | {"other", "average", "shop"},
    "time": _NEVER | {"other", "person", "item", "thing", "shop", "deleted"},
    "text": _NEVER | {"other", "shop", "location", "place", "summary", "description"},
}
"""Where no other column will do, one may play the role unless its name says that it holds something else."""
_REPLIES = [{"reply", *more} for more in ((), ("text",), ("comment",), (UNKNOWN,), ("location",))]
_MOOD = r"(review)?(sentim\w+|polarit\w+)"
_LABEL = r"labels?|target|class"


def _may_hold(role: str, name: str) -> bool:
    """A person's level, date or words may be about the person, and a reply is never the review."""
    said = meanings(name)
    if "person" in said and role == "text":
        return not said.isdisjoint(("review", "comment", "text"))
    return "reply" not in said and not said >= {"person", "vague"} and said != {"person"}


class Candidate(NamedTuple):
    """This is a column that could play a role, with the scores of its name and of its content."""

    role: str
    column: str
    named: float
    fit: float
    of_item: bool = False
    is_mean: bool = False

    @property
    def score(self) -> float:
        """The name counts for most, unless the content is poor, or is about the item."""
        if self.fit <= POOR or self.is_mean:
            return self.named / 100
        return (min(1, self.named) / 2 if self.of_item else self.named) + _CONTENT_WEIGHT * self.fit


def _is_plain(candidates: list[Candidate]) -> bool:
    """Tell whether the header is in words that are understood."""
    return any(each.role in ("rating", "text") and each.named >= PLAIN for each in candidates)


@dataclass
class Assignment:
    """An assignment gives out the roles that are still open in one table, best match first.

    Attributes:
        names: The columns of each role, best first. Roles that the caller settled are there from the start.
        guess: Whether a role may go to a column with a mere hint in its name, or by its content alone.
        guessed: The roles that did.
        chosen: The winner of each role that was open.
        groups: Where no name gives the item, the columns that behave as one, likeliest first.
    """

    table: RawTable
    roles: Mapping[str, Naming]
    names: dict[str, list[str]]
    guess: bool
    guessed: list[str] = field(default_factory=list)
    chosen: dict[str, Candidate] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.profiles = {column.name: Profile(column) for column in self.table.frame}
        self._settled = dict(self.names)

    def choose(self) -> None:
        """Fill ``names``, or refuse a table that has two equally good columns for a main role."""
        candidates = [
            found for role in self.roles if role not in self._settled for found in self._named(role)
        ]
        if "helpful" not in self._settled and all(each.role != "helpful" for each in candidates):
            candidates = [each for each in candidates if each.role != "votes" or each.named >= PLAIN]
        self._give_out(candidates)
        if self.guess:
            self._give_out(candidates := self._beside_item(candidates, ("user",)))
            candidates += self._keys(candidates)
            self._give_out(candidates := self._beside_item(candidates))
            self._give_out(candidates := candidates + self._beside_item(self._verdicts(candidates)))
            if "rating" not in self.names and "rating" not in self.profiles:
                unusual = [Candidate("rating", name, _NAMELESS, TYPICAL) for name in self._unusual_rating()]
                self._give_out(candidates := candidates + self._beside_item(unusual))
            self._give_out(candidates := self._by_tone(candidates))
        for best in [each for each in candidates if self.names.get(each.role) == [each.column]]:
            others = [each for each in candidates if each.role == best.role and self.is_free(each.column)]
            others = sorted((each for each in others if each != best), key=lambda each: -each.score)
            self.chosen[best.role] = best
            self._refuse_ties(best, others)
            self._add_others(best, others)
            if best.named < CLEAR and best.role != "name":
                self.guessed.append(best.role)

    def is_free(self, column: str) -> bool:
        """Tell whether a column has no role, or only one that it can share."""
        return not any(column in found for role, found in self.names.items() if role not in _SHARED_ROLES)

    @property
    def free(self) -> list[Profile]:
        """The columns that have no role, or only one that they can share."""
        return [content for name, content in self.profiles.items() if self.is_free(name)]

    def _named(self, role: str) -> list[Candidate]:
        """Find the columns that are named for a role, and whose content does not rule it out."""
        # In a table of films, "title" is the film's name.
        names = (name for name in self.profiles if name not in FIXED_NAMES or name in (role, "title"))
        scores = {
            name: _FIXED if name == role in FIXED_NAMES else self.roles[role].score(name) for name in names
        }
        is_fixed = role in FIXED_NAMES and role in scores
        least = LEAST_HINT if self.guess and not is_fixed else CLEAR
        scores = {name: named for name, named in scores.items() if named >= least and self.is_free(name)}
        if scores == {role: _FIXED} and (role != "title" or "item" in self.profiles):
            is_odd = role == "rating" and self.guess and not self.profiles[role].is_usual(role)
            return [Candidate(role, role, _FIXED, max(POOR, self.profiles[role].fit(role)) if is_odd else 1)]
        ranked = sorted(scores.items(), key=lambda each: -each[1])
        found: list[Candidate] = []
        for name, named in ranked:
            # Columns that cannot win are not profiled, as parsing a sample of dates is slow.
            if found and found[0].named >= PLAIN and found[0].fit >= TYPICAL:
                is_beaten = named + _CONTENT_WEIGHT < found[0].score and meanings(found[0].column) >= {"utc"}
                if (named < CLEAR and (role != "user" or self._is_sure_user(found[0]))) or is_beaten:
                    break
            # A name that settles the role leaves the content only a veto, for which a glance mostly does.
            is_settled = (
                not found and named >= PLAIN and sum(each > named - _NEAR for each in scores.values()) == 1
            )
            is_usual = is_settled and self.profiles[name].is_usual(role)
            fit = 1 if is_usual else max(self.profiles[name].fit(role), POOR if named == _FIXED else 0)
            if role == "title" and "review" not in meanings(name) and self._names_item(name):
                fit = min(fit, POOR)
            if role == "text" and fit > POOR and self.table.frame.height < 4:  # Too few to look like prose.
                fit = max(fit, TYPICAL * self.profiles[name].are_verdicts)
            if role == "user" and names_makers(name) and self._has_works:
                continue
            if role == "item" and self.guess and is_employer(self.profiles[name], self.profiles):
                continue
            if role == "title" and named < CLEAR and self.profiles[name].distinct < 2:
                continue
            if role == "item" and (self._is_setting(name) or self._is_persons_handle(name)):
                continue
            if role == "rating" and named < PLAIN and self.guess and 0 < self.profiles[name].filled < 0.5:
                continue  # Its content must compete, as that of fuller columns does.
            if role == "rating" and named == _FIXED and fit < TYPICAL and len(self.profiles[name].cells) > 4:
                named = self.roles[role].score(name)  # Beside "review_rating", it may be the item's mean.
            if fit >= TYPICAL or (named >= CLEAR and fit > POOR) or (named >= PLAIN and fit):
                found.append(Candidate(role, name, named, fit))
        if role == "user" and len(found) > 1 and meanings(found[0].column) == {"uid", "id"}:
            return found[self.profiles[found[0].column].unique == 1 :]  # It may be the review's own.
        if role == "time" and len(found) > 1 and found[0].fit <= 2 * POOR:
            # Dates beat "a week ago", unless they are all of one day, which is that of the export.
            dates = (each for each in found if each.fit >= TYPICAL and each.named >= PLAIN * 0.85)
            return [
                each for each in dates if self.profiles[each.column].times.dt.date().n_unique() > 2
            ] or found
        return found

    def _is_sure_user(self, user: Candidate) -> bool:
        """A "uid" that counts the rows is the review's own."""
        counts_rows = "uid" in meanings(user.column) and self.profiles[user.column].are_row_numbers
        return user.named >= _BEYOND_DOUBT["user"] and not counts_rows

    def _is_setting(self, name: str) -> bool:
        """One value deep in every record, under a name with unknown words, belongs to the program."""
        is_obscure = self.guess and name.count(".") > 1 and UNKNOWN in meanings(name)
        return is_obscure and self.profiles[name].repeats and self.profiles[name].distinct == 1

    def _is_persons_handle(self, name: str) -> bool:
        return meanings(name) == {"handle"} and self.profiles[name].are_signatures

    def _names_item(self, title: str) -> bool:
        return self.profiles[title].names_things or is_title_of_work(self.profiles[title], self.profiles)

    @property
    def _has_works(self) -> bool:
        return any(is_title_of_work(each, self.profiles) for each in self.profiles.values())

    def _keys(self, candidates: list[Candidate]) -> list[Candidate]:
        """Find the user and the item by their behaviour, beside the roles that names or content give."""
        # One shop on every row says nothing, if its products or branches can be told apart.
        shops = [each for each in candidates if self._is_one_shop(each)]
        if self.names.keys() >= {"user", "item"} and not shops:
            return []
        self._give_out(candidates + self._verdicts(candidates))
        roles = {role: self.profiles[names[0]] for role, names in self.names.items() if names}
        free, is_plain = self.free, _is_plain(candidates)
        users = [each for each in free if "user" not in self.names and is_user(each, roles, free, is_plain)]
        found = [Candidate("user", each.column.name, _NAMELESS, 1) for each in users[:1]]
        if "item" not in self.names or shops:
            # A bare "name" or "title" may yet be the item's.
            weak = {each[:2] for each in candidates if each.named < CLEAR or each.fit <= POOR}
            free += [roles[r] for r in ("user", "title") if r in roles and (r, roles[r].column.name) in weak]
            roles |= {"user": users[0]} if users else {}
            able = (each for each in free if each not in users[:1])
            signs = {each.column.name: item_evidence(each, roles, self.profiles) for each in able}
            self.groups = sorted(
                filter(signs.get, signs), key=lambda name: (-signs[name], "reply" in meanings(name))
            )
            items = [name for name in self.groups[:1] if signs[name] >= ENOUGH]
            if shops and items and self.profiles[items[0]].distinct > 1:
                candidates.remove(shops[0])
            found += [Candidate("item", name, _KEY, 1) for name in items]
        self._give_out(candidates + found)
        return found

    def _is_one_shop(self, candidate: Candidate) -> bool:
        role, column = candidate[:2]
        is_shop = role == "item" and self.names.get(role) == [column] and "shop" in meanings(column)
        return is_shop and bool(self.profiles[column].cells) and self.profiles[column].distinct == 1

    def _verdicts(self, candidates: list[Candidate]) -> list[Candidate]:
        return [found for role in _BY_CONTENT for found in self._nameless(role, candidates)]

    def _nameless(self, role: str, candidates: list[Candidate]) -> list[Candidate]:
        """Search the other columns by content, unless one that is named for the role will do, or is empty."""
        own = [each for each in candidates if each.role == role and [each.column] == self.names.get(role)]
        is_mean = any(each.is_mean for each in own)
        if role in self._settled or (role != "time" and role in self.profiles and not is_mean):
            return []
        if any(each.fit > POOR or not self.profiles[each.column].cells for each in own) and not is_mean:
            return []
        free = list(filter(self.is_free, self.profiles))
        silent = [name for name in free if meanings(name) <= _SAYS_NOTHING]
        # A form's question has many words, which say little about the answers.
        vague = [name for name in free if meanings(name) <= _ALLOWED[role] or is_question(name)]
        vetoes = set(_VETOES[role])
        if role == "time" and not any(meanings(name) in _REPLIES for name in self.profiles):
            vetoes.remove("reply")  # With no reply beside it, a response is a survey's.
        rest = [name for name in free if meanings(name).isdisjoint(vetoes)]
        if role != "rating" and not _is_plain(candidates):
            # The names may be a web page's classes, such as "a-size-base", whose words mean nothing.
            rest += [name for name in free if meanings(name) == {UNKNOWN, "other"}]
        tiers = (silent, [name for name in vague if _may_hold(role, name)], rest)
        return next(filter(None, (self._typical(role, names) for names in tiers)), [])

    def _unusual_rating(self) -> list[str]:
        """With no other rating, "positive" will do, or numbers on any scale that go with the texts' tone."""
        able = [
            each
            for each in self.free
            if meanings(each.column.name).isdisjoint(_NEVER) and "pred" not in each.column.name.lower()
        ]
        if moods := [each.column.name for each in able if each.are_moods]:
            return moods[:1]
        # A name may be the key to its two values, as in "1 = recommended, 0 = not".
        if votes := [e for e in able if meanings(e.column.name) >= {"recommend", "down", "?"}]:
            return [each.column.name for each in votes if each.distinct == 2 and each.may_be_verdicts][:1]
        able = [e for e in able if meanings(e.column.name).isdisjoint(_COUNTED) and e.may_be_verdicts]
        if moods := [each.column.name for each in able if re.fullmatch(_MOOD, plain(each.column.name))]:
            return moods[:1]
        if not able or not self.names.get("text"):
            return []
        tone = tones(self.profiles[self.names["text"][0]])
        best, name = max((agreement(each, tone), each.column.name) for each in able)
        labels = (e for e in able if re.fullmatch(_LABEL, plain(e.column.name)) and e.share("[01]") == 1)
        return [name] if best > 0 else [e.column.name for e in labels if may_agree(e, tone)][:1]

    def _by_tone(self, candidates: list[Candidate]) -> list[Candidate]:
        """A doubtful rating, such as a difficulty or a grade, yields to one that the texts bear out."""
        own = next(
            (e for e in candidates if e.role == "rating" and [e.column] == self.names.get("rating")), None
        )
        if not own or own.named == _FIXED or not self.names.get("text"):
            return candidates
        if own.named >= CLEAR and (own.fit >= TYPICAL or "rating" in meanings(own.column)):
            return candidates
        silent = [each.column.name for each in self.free if meanings(each.column.name) <= _SAYS_NOTHING]
        others = self._beside_item(self._typical("rating", silent))
        if not others or (own.named == _NAMELESS and len(others) > 1):  # Three or more rate aspects.
            return candidates
        tone = tones(self.profiles[self.names["text"][0]])
        agreeing = [each for each in (own, *others) if agreement(self.profiles[each.column], tone) > 0]
        is_clear = len(agreeing) == 1
        return [each for each in candidates if each.role != "rating"] + agreeing if is_clear else candidates

    def _typical(self, role: str, names: list[str]) -> list[Candidate]:
        found = [Candidate(role, name, _NAMELESS, self.profiles[name].fit(role)) for name in names]
        if role == "text":
            found = [each for each in found if self._may_be_text(self.profiles[each.column])]
        return [each for each in found if each.fit >= TYPICAL]

    def _may_be_text(self, content: Profile) -> bool:
        """Beside pros and cons, words that recur or are very few are a room's type or the like."""
        return content.is_prose and not ("cons" in self.names and (content.repeats or content.words < 8))

    def _beside_item(
        self, candidates: list[Candidate], among: Container[str] = _BEYOND_DOUBT
    ) -> list[Candidate]:
        """Mark the columns that describe the item and not the review. They stay only if plainly named."""
        if not self.names.get("item"):
            return candidates
        item, roles = self.profiles[self.names["item"][0]], [each.role for each in candidates]
        marked = [
            each._replace(
                of_item=describes(self.profiles[each.column], item)
                or wrote_the_item(self.profiles[each.column], item, self.profiles)
            )
            if each.role in among
            and (each.named < _BEYOND_DOUBT[each.role] or roles.count(each.role) > 1)
            and (each.role != "text" or self.profiles[each.column].distinct > 1)
            else each
            for each in candidates
        ]
        kept = (each for each in marked if not each.of_item or each.named >= _BEYOND_DOUBT[each.role])
        return [each._replace(is_mean=self._is_mean(each, item)) for each in kept]

    def _is_mean(self, candidate: Candidate, item: Profile) -> bool:
        """Tell whether a column rates the item as a whole, in finer steps than a person uses."""
        if candidate.role != "rating" or candidate.fit >= TYPICAL:
            return False
        content = self.profiles[candidate.column]
        return content.share(r"\D*\d+[.,]\d*[1-9].*") > 0.3 and describes(content, item)

    def _give_out(self, candidates: list[Candidate]) -> None:
        self.names = dict(self._settled)
        for each in sorted(candidates, key=lambda each: -each.score):
            if each.role not in self.names and self._may_take(each):
                self.names[each.role] = [each.column]

    def _may_take(self, candidate: Candidate) -> bool:
        role, column, named, fit = candidate[:4]
        if role == "name" and named < CLEAR:
            item = self.names.get("item") or [column]
            return self.is_free(column) and is_name_of(self.profiles[column], self.profiles[item[0]])
        if role == "name" and "." in column and UNKNOWN in meanings(column):
            # A name under unknown words is the item's only if they stand in the same object.
            owners = {name.rpartition(".")[0] for name in [column, *self.names.get("item", [])[:1]]}
            if len(owners - {""}) > 1:
                return False
        is_weak = named < CLEAR or fit <= POOR
        if is_weak and role != "item" and self.names.get("name") == [column]:
            return False
        return role in _SHARED_ROLES or self.is_free(column)

    def _refuse_ties(self, best: Candidate, others: list[Candidate]) -> None:
        role, is_named = best.role, best.named >= CLEAR
        if not self.guess or best.fit <= POOR or role not in ("rating", "time", "item", *["text"][is_named:]):
            return
        rivals = [
            each.column
            for each in others
            if abs(best.named - each.named) < 0.005
            and best.of_item == each.of_item
            and self._fits_as_well(best, each)
            and not agree(role, self.profiles[best.column], self.profiles[each.column])
        ]
        nameless = [each.column for each in others if each.named == best.named == _NAMELESS]
        if role == "rating" and len(nameless) > 1:
            rivals = nameless  # They rate aspects, and none is the verdict.
        if rivals and role == "text" and self._are_answers([best.column, *rivals]):
            self.names[role] += rivals
        elif rivals:
            columns = [best.column, *rivals]
            examples = (f"{quote(name)} (such as {quote(self.profiles[name].cells[0])})" for name in columns)
            raise Ambiguous(
                f"In {self.table.name}, the {role} could be any of the columns {', '.join(examples)}. "
                f"Say which with --column {role}=NAME (in Python, columns={{{role!r}: NAME}}).",
                [["--column", f"{role}={name}"] for name in columns],
            )

    def _are_answers(self, texts: list[str]) -> bool:
        """Equal texts are the parts of a form if they are named alike, or in words that a person chose."""
        return len({meanings(name) for name in texts}) == 1 and all(
            re.search(r"[^\W\d_]{4}", name) for name in texts
        )

    def _fits_as_well(self, best: Candidate, other: Candidate) -> bool:
        if (
            best.role == "time"
            and self.profiles[best.column].has_clock > self.profiles[other.column].has_clock
        ):
            return False  # A program stamps the review with the time of day, and a person types other dates.
        if best.named < CLEAR or best.role != "rating":
            return best.fit - other.fit < (0.02 if best.named < CLEAR else 0.15)
        # That one aspect is rated lower than another does not make it less of a rating.
        own, rival = self.profiles[best.column], self.profiles[other.column]
        least = TYPICAL if best.fit >= TYPICAL and len(own.cells) > SHORT else 2 * POOR
        return (
            other.fit >= least and own.filled < 0.15 + rival.filled and rival.distinct >= min(2, own.distinct)
        )

    def _is_part(self, part: Candidate, best: Candidate) -> bool:
        """Tell whether a second text has more of the author's own words."""
        content, said = self.profiles[part.column], meanings(part.column)
        # A column that is called the text is all of it. "Comments" may be just a part.
        least = 0.96 * best.named if "text" in meanings(best.column) else 0.6
        if part.named < least or "secondary" in said or part.of_item:
            return False
        # The same field inside another object, or in another language, is a translation.
        if part.column.endswith(f".{best.column}") or (
            best.column in part.column and in_other_language(content, self.profiles[best.column])
        ):
            return False
        # Where no item comes twice, nothing shows that a description is not the item's.
        items = (self.profiles[name] for name in self.names.get("item", [])[:1])
        if said == {"description"} and any(len(item.cells) > SHORT and item.unique == 1 for item in items):
            return False
        return not content.are_stock_phrases and not content.fit("helpful")

    def _add_others(self, best: Candidate, others: list[Candidate]) -> None:
        """Some roles have several columns: texts to join, keys that stand in for a blank, and marks."""
        role, chosen = best.role, self.names[best.role]
        for each in (each for each in others if each.named >= CLEAR and each.fit > POOR):
            content = self.profiles[each.column]
            if role == "text":
                is_part = self._is_part(each, best)
                fits = is_part and not any(overlap(content, self.profiles[name]) for name in chosen)
            elif role == "item" and self.roles is REVIEW_ROLES:
                fits = determines(content, self.profiles[best.column])
            else:
                fits = (
                    role in ("item", "status", "published", "deleted", "gifted") or self.roles is ORDER_ROLES
                )
            if fits:
                chosen.append(each.column)
        if role == "text":
            chosen.sort(key=self.table.frame.columns.index)
