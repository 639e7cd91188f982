"""Find the statements in some texts, and classify each: rule, fact, task and so on."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice, zip_longest

import numpy as np

from lorehouse import limits
from lorehouse.recall.calibration import DEFAULT, MULTILINGUAL, Calibration
from lorehouse.recall.columns import Array
from lorehouse.statements.clauses import Clause, clauses_of, reports_of_work, without_followers
from lorehouse.statements.models import regression
from lorehouse.statements.multilingual import (
    VectorWording,
    in_english,
    is_surely_english,
    leads_into_a_paste,
)
from lorehouse.statements.voices import Voice
from lorehouse.statements.wording import Wording, in_first_person
from lorehouse.text.own_words import QUOTED, in_doubt_from, own_words, without_blocks

Embed = Callable[[Sequence[str]], Array | None]

LASTING = ("rule", "constraint", "preference", "fact", "task", "lesson")
_MOST_STATEMENTS, _AGENT_CHARS, _FOREIGN_DOCUMENT_CHARS = 24, 1_500, 400
# The chance of lasting, by its words alone, that earns a sentence its vector. A terse one needs
# less, as it costs less and its words tell less.
_WORTH_EMBEDDING = {"person": 0.3, "written": 0, "reported": 0, "document": 0.6, "agent": 0.55}
_WORTH_IF_CUED = 0.03
_LASTS, _MAY_CHANGE = 0.3, 0.1
# These are told whatever the prompt, so a wrong one costs more.
_SURE = {"rule": 0.5, "constraint": 0.45, "task": 0.5, "lesson": 0.5}
# A note is terse, so that it often reads like an order.
_SURE_OF_WRITTEN_RULE = 0.8
# A vector keeps little of what tells a rule from a single order.
_SURE_OF_RULE_BY_VECTOR = 0.65
_OF_SOMEONE, _TERSE = {"own", "ours", "others"}, 8

_AGENT_FOUND = re.compile(
    r"\b(?:root cause|the cause|caused by|culprit|turn(?:s|ed) out|fixe[sd]|the fix|gotcha"
    r"|workaround|the (?:problem|bug|issue|reason) (?:was|is)"
    r"|(?:fail|crash|br[oe]a?k|flak)\w* because)\b",
    re.I,
)
_TELLS_WHY = re.compile(r"\b(?:was|were|had|wasn't|weren't)\b.*\b(?:so|because|which)\b", re.I)
_HEADING = re.compile(r"^#{1,6}[ \t].*", re.M)
_LITERAL = re.compile(r"(?<!\w)['\"`]\S|\w[_/]\w|\w\.[a-z]{2,4}\b|--\w")
# What stands before a colon, which may say that the rest is another's.
_LEAD_IN = re.compile(r"[^.!?。！？:：\n]{1,200}(?=:\s|:(?![!-~])|：)")


def pick(
    texts: Sequence[tuple[str, Voice]],
    embed: Embed,
    model: Calibration,
    subjects: Sequence[str | None] = (),
) -> list[list[Clause]]:
    """For each text, its statements. `subjects` says whom each text is about, where it is known."""
    found = [_worth_embedding(text, voice, model) for text, voice in texts]
    every = [(one, *said) for said, own in zip(texts, found, strict=True) for one in own]
    if every:
        vectors = embed([_to_embed(one, text) for one, text, _ in every])
        for n, (one, _, _) in enumerate(every):
            one.vector = None if vectors is None else vectors[n]
        if model == MULTILINGUAL:
            for (text, _), own in zip(texts, found, strict=True):
                _read_by_vector(text, own, embed)
        chances = _chances([one.wording for one, _, _ in every], vectors, model)
        for (one, _, voice), chance in zip(every, chances, strict=True):
            _classify(one, chance, voice)
    notes = [
        (one, reworded)
        for (_, voice), own, subject in zip_longest(texts, found, subjects)
        for one in own
        if voice in ("written", "reported") and not one.is_anothers
        if one.kind in ("", "fact", "constraint")
        if (reworded := in_first_person(one.wording.text, subject))
    ]
    _reread(notes, embed, model)
    return [
        without_followers([one for one in own if one.kind])
        + (reports_of_work(text[:_AGENT_CHARS]) if voice == "agent" else [])
        for (text, voice), own in zip(texts, found, strict=True)
    ]


def _chances(
    wordings: Sequence[Wording], vectors: Array | None, model: Calibration
) -> Iterator[dict[str, float]]:
    """For each sentence, the probability of each kind."""
    used = vectors if model == DEFAULT else None
    judge = regression("kind-words" if used is None else "kind-meaning")
    for n, row in enumerate(judge.chances([one.grams for one in wordings], used).tolist()):
        chance = dict(zip(judge.labels, row, strict=True))
        if model == MULTILINGUAL and vectors is not None:
            by_vector = VectorWording(wordings[n].text, vectors[n]).kinds
            share = 0 if isinstance(wordings[n], VectorWording) else 0.5
            chance = {kind: share * chance[kind] + (1 - share) * by_vector[kind] for kind in chance}
        yield chance


def _reread(notes: Sequence[tuple[Clause, str]], embed: Embed, model: Calibration) -> None:
    """The models were fitted on speech, so "Is allergic to nuts" is read as its subject says it."""
    if notes:
        said = [reworded for _, reworded in notes]
        chances = _chances(list(map(Wording, said)), embed(said), model)
        for (one, _), chance in zip(notes, chances, strict=True):
            kind = max(("constraint", "preference"), key=chance.__getitem__)
            if chance[kind] >= _SURE["constraint"]:
                one.kind = kind
                one.weight = _weight(one, chance)


def _read_by_vector(text: str, parts: list[Clause], embed: Embed) -> None:
    """Read the parts that are not English by their vectors, and find where a paste may begin."""
    last, begins = 0, len(text)
    for one in parts:
        if one.vector is not None and not is_surely_english(one.wording, text):
            one.wording, last = VectorWording(one.wording.text, one.vector), one.span[1]
            begins = min(begins, last) if one.wording.introduces else begins
    leads = list(islice(_LEAD_IN.finditer(text, 0, last), _MOST_STATEMENTS))
    if leads and (vectors := embed([lead[0].strip() for lead in leads])) is not None:
        pastes = compress(leads, map(leads_into_a_paste, vectors))
        begins = min([begins, *(lead.end() for lead in pastes)])
    for one in parts:
        one.is_anothers |= one.span[1] > begins


def _to_embed(one: Clause, text: str) -> str:
    return one.wording.text if QUOTED in one.wording.text else text[slice(*one.span)]


def _worth_embedding(text: str, voice: Voice, model: Calibration) -> list[Clause]:
    if voice == "rule":
        rule = text[: limits.RULE_CHARS]
        return [Clause((0, len(rule)), Wording(rule), "rule")]
    # In a message, what follows a heading may be pasted. In a document it is the text itself.
    read = _without_headings(text) if voice == "document" else text
    own = without_blocks(read[:_AGENT_CHARS]) if voice == "agent" else own_words(read)
    if voice != "person" and "\n" in text:
        own = _without_headings(own)
    parts = clauses_of(own)
    if voice == "agent":
        parts = [
            one
            for one in parts
            if _AGENT_FOUND.search(said := one.wording.text) or _TELLS_WHY.search(said)
        ]
    if not parts:
        return []
    judge = regression("kind-words")
    wanted = ("lesson",) if voice == "agent" else (*LASTING, "done")
    chances = judge.chances([one.wording.grams for one in parts])
    lasting = chances[:, np.isin(judge.labels, wanted)].sum(axis=1)

    def is_worth(one: Clause, chance: float) -> bool:
        # The words of another language tell nothing, so each sentence needs its vector.
        if model == MULTILINGUAL and not is_surely_english(one.wording, text):
            return voice != "document" or len(text) <= _FOREIGN_DOCUMENT_CHARS
        least = _WORTH_EMBEDDING[voice] * (1 if len(one.wording.tokens) > _TERSE else 0.4)
        # Other models would take any two foreign sentences for the same.
        return (chance >= least or _is_plainly_meant(one, voice, chance)) and (
            bool(one.kind) or in_english(one.wording) is not False
        )

    kept = list(compress(parts, map(is_worth, parts, lasting)))[:_MOST_STATEMENTS]
    doubted = 0 if voice == "document" else in_doubt_from(own) if kept else len(own)
    for one in kept:
        one.is_anothers = voice != "agent" and one.span[1] > doubted
    return kept


def _without_headings(text: str) -> str:
    """A heading states nothing. The rest stays at its offsets."""
    return _HEADING.sub(lambda line: "\n" * len(line[0]), text)


def _is_plainly_meant(one: Clause, voice: Voice, chance: float) -> bool:
    wording = one.wording
    if voice == "agent":
        return bool(_AGENT_FOUND.search(wording.text))
    changes = (
        "points_back" in wording.cues
        or wording.gives_up_a_name
        or (chance >= _WORTH_IF_CUED and (wording.says_change or "finishes" in wording.cues))
    )
    is_meant = changes or wording.asks_for_good or wording.decides
    return bool(one.kind or (voice == "person" and is_meant))


def _classify(one: Clause, chance: dict[str, float], voice: Voice) -> None:
    wording = one.wording
    if voice == "rule":
        one.may_rule = True
    elif voice == "agent":
        goes_on = one.leans_on and one.leans_on.kind and _AGENT_FOUND.search(wording.text)
        one.kind = "lesson" if chance["lesson"] >= _SURE["lesson"] or goes_on else ""
    else:
        if not one.kind:
            one.kind = _kind(wording, chance, voice)
            one.weight = _weight(one, chance)
        is_own = voice != "reported" and not one.is_anothers and not wording.is_reported
        one.may_rule = is_own and not wording.is_for_now
        # What is told unasked must be the speaker's own. Anything else is a fact like any other.
        if one.kind in ("rule", "change") and is_own and not one.may_rule:
            one.kind = ""
        elif (one.kind == "rule" and not is_own) or (
            one.kind in ("constraint", "task") and one.is_anothers
        ):
            one.kind = "fact"


def _kind(wording: Wording, chance: dict[str, float], voice: Voice) -> str:
    lasting = sum(chance[kind] for kind in LASTING)
    finishes = "finishes" in wording.cues
    if wording.asks_for_good:
        return "rule"
    if wording.muses:
        return ""
    if voice == "person" and _is_passing(wording, chance, lasting):
        return (
            "change" if chance["done"] > _MAY_CHANGE or finishes or wording.gives_up_a_name else ""
        )
    if chance["done"] > max(_MAY_CHANGE, *(chance[kind] for kind in LASTING)):
        return "change"
    is_kept = voice in ("written", "reported") and chance["none"] + chance["event"] < 0.9
    if is_kept or lasting >= (
        _MAY_CHANGE if wording.announces_change else max(_LASTS, chance["order"])
    ):
        return _likeliest(wording, chance, voice)
    if wording.decides and "passes" not in wording.cues:
        return "fact"
    orders_a_change = (wording.says_change or finishes) and chance["none"] < 0.9
    is_change = orders_a_change or wording.gives_up_a_name or "points_back" in wording.cues
    return "change" if is_change else ""


def _likeliest(wording: Wording, chance: dict[str, float], voice: Voice) -> str:
    needed = dict(_SURE)
    if isinstance(wording, VectorWording):
        needed["rule"] = _SURE_OF_RULE_BY_VECTOR
    if voice == "written":
        needed["rule"] = _SURE_OF_WRITTEN_RULE
    if voice == "person" and len(wording.tokens) > _TERSE and not _OF_SOMEONE & wording.cues:
        needed["constraint"] = 1
    return max(
        (kind for kind in LASTING if chance[kind] >= needed.get(kind, 0)), key=chance.__getitem__
    )


def _weight(one: Clause, chance: dict[str, float]) -> float:
    """A rule that names a tool, a literal or a number says more than "keep your code tidy"."""
    if one.kind != "rule":
        return 0.7 * chance.get(one.kind, 0)
    wording = one.wording
    is_definite = bool(wording.names or wording.numbers) + bool(_LITERAL.search(wording.text))
    return 0.65 * chance["rule"] + 0.12 * is_definite + 0.05 * ("lasts" in wording.cues)


def _is_passing(wording: Wording, chance: dict[str, float], lasting: float) -> bool:
    """As "I walked 7,000 steps today", which must not pass for a new goal."""
    is_of_today = "passes" in wording.cues and "lasts" not in wording.cues
    if wording.says_change and not is_of_today:
        return False
    return chance["event"] > (lasting + chance["done"]) * (0.3 if is_of_today else 1.5)
