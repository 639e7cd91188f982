"""Forms of a query's word that the stemmer keeps apart: "allergic" for "allergies".

They are made by rule, and most are no words at all, which costs nothing: no memory holds those.
"""

import re
from functools import cache, lru_cache
from itertools import product

from lorehouse.text.english import IRREGULAR
from lorehouse.text.terms import hashes_of, is_unspaced, term_hash, terms

# The least length of a base, and the endings that make related words of it. "-" is no ending.
_ENDINGS = """
    5 y ic ist er ian; 5 - y; 5 e y; 4 y ian; 4 ant ancy; 4 ent ency; 4 ia ic iac; 5 is ic;
    4 sy tic; 4 ma matic; 4 sis tic se ze; 3 ism ist istic; 5 - ist; 4 o ist; 4 e ist; 4 ic ician;
    3 ious iety; 5 ious ion; 4 ous osity; 3 y iage; 4 de sion; 4 be ption; 3 duce duction;
    3 mit mission; 2 ceive ception; 1 olve olution; 4 y ication; 4 ain anation enance;
    4 - ship hood; 4 - er; 4 e er; 3 ise ize isation ization; 3 our or; 3 ourite orite; 3 tre ter;
    3 ence ense; 4 ogue og"""
_FAMILIES = """
    die death dead; born birth; choose choice; lose loss; fly flight; sell sale; weigh weight;
    high height; long length; deep depth; wide width; strong strength; grow growth; speak speech;
    fail failure; depart departure; pay payment; ship shipment; treat treatment; agree agreement;
    argue argument; advise advice; believe belief; complain complaint; respond response;
    succeed success; prove proof; practise practice; medicine medication meds;
    surgery surgeon surgical; science scientist scientific; dentist dental; law lawyer;
    art artist; run runner; swim swimmer; win winner; blog blogger; drum drummer; own owner;
    buy buyer; act actor actress; visit visitor; edit editor; invest investor; sail sailor;
    angry anger; hungry hunger; proud pride; coeliac celiac; grey gray; mum mom;
    programme program; france french; spain spanish; germany german; china chinese;
    japan japanese; portugal portuguese; greece greek; poland polish; sweden swedish;
    ireland irish; scotland scottish; britain british; canada canadian; mexico mexican;
    brazil brazilian; india indian; russia russian; korea korean; america american;
    australia australian; europe european"""
_FAMILY_OF = {word: family for family in map(str.split, _FAMILIES.split(";")) for word in family}
_LONGEST_SUFFIX = 7
# These only look as if they were made from a shorter word.
_UNDERIVED = frozenset(
    """banner better bitter broker brother butter career center corner counter county customer
    docker drawer finger flower folder former gender header homer ladder later latter letter liver
    manner master matter mister mother number order pepper poster proper quarter render router
    rubber scooter server shoulder shower sticker summer supper sweater tender trailer trainer
    twitter waiter wander winter factory policy party story summary country every belly
    university company mystery provision tension mission""".split()  # noqa: SIM905
)
_UNDERIVED_TERMS = hashes_of(_UNDERIVED)
_INFLECTION = re.compile(r"(?:ie[sd]|e?s|ed|ing)$")

# What other languages in Latin letters put after a word's base, without accents.
_FOREIGN_ENDINGS = """a e i o u y ai am an ar as at em en er es et ez ia ie ii im in io ir is it
    ke le om on os ou st te ti um us ach ada ado ais ait ami amo ano are ata ate ato ego ent ern est
    ica ico ida ido ien ies iin ini ire ita ito lar ler mme nya oir ons owa owy sse ssa ten ter ung
    amos ando ante aste emos endo erin iamo imos ique isch ische ungen""".split()  # noqa: SIM905
_VOWELS = "аеиіоуяαεηιο"
_SHORTEST_BASE, _LONGEST_ENDING = 4, 3
# Hebrew joins "the", "in", "to", "and" and "from" to the front of a word.
_HEBREW_PREFIXES = "הבלומ"


@lru_cache(maxsize=1 << 12)
def english_forms(word: str) -> frozenset[int]:
    """The hashes of the terms that are related to a folded word."""
    bare = _INFLECTION.sub("", word := IRREGULAR.get(word, word))
    guesses = word, word[:-1], bare, bare + "e", bare + "y", bare[:-1]
    own = terms(word)
    lemmas = {guess for guess in guesses if guess and terms(guess) == own}
    related = {form for lemma in lemmas for form in _FAMILY_OF.get(lemma, ())}
    if lemmas.isdisjoint(_UNDERIVED):
        related |= {
            lemma[:base] + other
            for lemma in lemmas
            for base in range(max(len(lemma) - _LONGEST_SUFFIX, 0), len(lemma) + 1)
            for least, other in _swaps().get(lemma[base:], ())
            if base >= least
        }
    return hashes_of(related) - _UNDERIVED_TERMS


@cache
def _swaps() -> dict[str, list[tuple[int, str]]]:
    """For each ending, those that can take its place, each with the least length of the base."""
    swaps: dict[str, list[tuple[int, str]]] = {}
    for least, *endings in map(str.split, _ENDINGS.split(";")):
        for ending, other in product((one.strip("-") for one in endings), repeat=2):
            swaps.setdefault(ending, []).append((int(least), other))
    return swaps


@lru_cache(maxsize=1 << 8)
def foreign_forms(word: str) -> frozenset[int]:
    """The same for a word in a language other than English."""
    if "א" <= word[0] <= "ת":
        bases = {word, word[1:]} if word[0] in _HEBREW_PREFIXES and len(word) > 3 else {word}
        return hashes_of({prefix + base for base in bases for prefix in ("", *_HEBREW_PREFIXES)})
    if is_unspaced(word):
        return frozenset()
    lengths = range(max(len(word) - _LONGEST_ENDING, _SHORTEST_BASE), len(word) + 1)
    if not word.isascii():
        # Where there is a stemmer, it leaves a base with or without its last vowel.
        return frozenset(
            term_hash(word[:length] + end) for length in lengths for end in ("", *_VOWELS)
        )
    return hashes_of(
        {word[:length] + ending for length in lengths for ending in ("", *_FOREIGN_ENDINGS)}
    )
