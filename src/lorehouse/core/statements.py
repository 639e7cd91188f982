"""Find what speakers say about themselves, in English, without an LLM.

The rules lean towards missing a statement, which recall still finds, over crediting a speaker
with someone else's words.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from lorehouse.core.places import names_a_place
from lorehouse.recall.english import STOP_WORDS
from lorehouse.recall.terms import fold
from lorehouse.store import statements
from lorehouse.store.memories import Draft

_HEAD_CHARS = 3_000
_TAIL_CHARS = 500
_GAP = "\ufffc"
_SENTENCE_CHARS = 300
_MATTER_WORDS = 4

_WRITING = r"(?:e-?mail|mail|message|letter|note|memo|post|review|comment|reply|bio|cv|resume|text)"
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|^[ \t]*>[^\n]*|<([a-z][\w-]*)[^<>]{0,200}>.*?</\1>"
    r'|""".*?(?:"""|\Z)|(?<!\d)"[^"]*(?:"|\Z)|[“„][^”“]*(?:[”“]|\Z)|«[^»]*(?:»|\Z)'
    r"|(?<![\w.!?])'(?=\w).{0,600}?'(?!\w)",
    re.I | re.M | re.S,
)
# A name in quotes or backticks is the speaker's own word.
_TERM = re.compile(r"(?!.*\b(?:i|im|my)\b)[^\s>]+(?: \S+){0,2}", re.I)
# Where another's text begins. Nothing marks its end, so all that follows is set aside.
_PASTE_BEGINS = re.compile(
    r"^[ \t*]*(?:from|to|cc|subject|sent|date)\**:|^[ \t]*[-_=]{3,}|forwarded message|\bfwd?:"
    r"|\b(?:wrote|writes|said|says|sent|replied|reads|texted|posted|asked)\b[^.!?:\n]{0,60}:"
    r"|\b(?:wrote|sent|forwarded|emailed|texted|received|got) (?:me |us )?(?:this|the following)\b"
    rf"|\b(?:this|following|here(?:'s| is)(?: \S+){{1,3}}) {_WRITING}\b"
    rf"|\b{_WRITING} (?:from|by|below|i got|i received)\b|\bpast(?:ed|ing)\b"
    r"|\b(?:translate|proofread|rewrite|summari[sz]e)(?::| (?:this|the following|into|to)\b)"
    r"|\b(?:pretend|role-?play)\b"
    r"|\n[ \t]*(?:hi|hello|hey|dear) [^\n]{0,40}[,!]",
    re.I | re.M,
)
# A signature, or a look back at "the email above": what came before it may be anyone's.
_PASTE_ENDS = re.compile(
    r"\b(?:best|regards|wishes|sincerely|cheers|thanks|thank you|yours|warmly)"
    r"(?:,?[ \t]*\n\s*|, )(?-i:[A-Z])[\w.-]*(?: [\w.-]+){0,2}[ \t]*$|^-- ?$|^sent from my\b"
    rf"|\b{_WRITING} above\b|\bthe above\b|\A\s*dear\b"
    r"|\A\s*(?:hi|hello|hey) [^\n]{1,40},[ \t]*\n[\s\S]*\n\s*(?-i:[A-Z])\w+(?: \w+)?\s*\Z",
    re.I | re.M,
)
_BACKWARD = re.compile(rf"(?:(?:\w+ ){{1,2}}this|this {_WRITING})\b[^\n:.]{{0,80}}\.?\s*\Z", re.I)
# A line that ends in a colon introduces something, and it need not be the speaker's.
_INTRODUCES = re.compile(r"(?<!about me)(?<!about myself):[ \t]*\n", re.I)

_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)|(?<=\b[DM]r)\.|(?<=\bMs)\.)+[.!?]?")
_OPENER = (
    r"(?:[-*•] |(?:hi|hello|hey|well|oh|so|also|and|but|yes|yeah|no|actually|now|btw|by the way"
    r"|fyi|honestly|personally|correction|update|sorry|remember that|note that|these days)"
    r"\b[,:!]? )*"
)
_NOW = r"(?:(?:now|just|also|really|still|actually|currently|recently|finally|absolutely) )*"
_NOT = r"(?:(?:do not|don't|no longer|never) )?"
_I = rf"i(?:'ve| have)? {_NOW}{_NOT}{_NOW}"
_I_AM = rf"(?:i'm|i am|im) {_NOW}(?:not |no longer )?"
_FILLER = r"(?!(?:bit|little|lot|tad|big fan|huge fan|fan)\b)"
_NAMED = r"(?!(?:an?|my|this|that|home|night|least|hours|fear|scale|free|now)\b|the (?-i:[a-z])|\d)"

# A person has one of each of these at a time, so a later statement corrects an earlier one.
_SINGLE = {
    "name": r"my name(?:'s| is)|(?:(?:please |you can )?call me|i go by) (?!\w+day\b|asap\b)"
    r"[\"`]?(?-i:[A-Z])",
    "pronouns": r"my pronouns are",
    "age": rf"{_I_AM}\d\d(?: years old|[,.!](?!\d)|$)"
    rf"|{_I}turned \d\d(?:[,.!](?!\d)|$| (?:today|yesterday|last|this|in|on|years)\b)",
    "home": rf"{_I}(?:live|reside) in {_NAMED}|{_I_AM}(?:based|living) in {_NAMED}",
    "origin": rf"{_I_AM}(?:originally )?from |i grew up in ",
    "employer": rf"{_I}work (?:at|for) {_NAMED}|{_I_AM}working (?:at|for) {_NAMED}"
    rf"|{_I}(?:started|got|took) (?:a (?:new )?job|working) at "
    rf"|{_I}(?:quit|left|lost) my job\b",
    "occupation": rf"(?:{_I}work as|{_I_AM}working as) (?!\w+ as\b|usual|if\b)"
    r"|my job title is |my (?:job|role|title) is (?:an? |(?-i:[A-Z]))",
    "diet": rf"{_I_AM}(?:an? )?(?:vegan|vegetarian|pesc[ae]tarian)\b",
    "time zone": r"my time ?zone is",
}
# Of these there may be many, told apart by the words that follow.
_MANY = {
    "move": rf"{_I}(?:moved|relocated) (?:back |house )?(?:from [^,.]{{1,40}}? )?to ",
    "taste": rf"{_I}{_NOW}(?:like|love|enjoy|prefer|adore|hate|dislike|can't stand) "
    rf"|{_I_AM}(?:into|a (?:big |huge )?fan of|interested in(?! \w+ing\b)|passionate about) ",
    "health": rf"{_I_AM}(?:allergic|intolerant) to |i was diagnosed with ",
    "habit": rf"{_I}(?:(?:always|usually|often|mostly|normally) )?"
    r"(?:use|speak|play|drink|eat|drive|study|teach|own|volunteer|live|work) "
    r"|i (?:always|usually|never) (?!knew|thought|seem|expected|said)",
    "being": rf"{_I_AM}(?:an? {_FILLER}|(?=married|engaged|divorced|retired|pregnant|learning))"
    r"|i was born ",
    # A name after a greeting. With none, it is as likely to be "I'm Italian".
    "called": r"(?:i'm|i am) (?=(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?)(?:[,.!]|$| and ))",
    "family": r"i have (?=(?:an?|one|two|three|four|\d) (?:\w+ )?"
    r"(?:dog|cat|kid|child|son|daughter|brother|sister|degree))",
}
_OWNED = (
    r"my (?P<owned>favou?rite \w+(?: \w+)?|birthday|wife|husband|partner|manager|native language)"
    r"(?P<named>'s name)? (?:is|are) "
)
_PATTERNS = _SINGLE | _MANY
_TOPICS = list(_PATTERNS)
_CLAIM = re.compile(
    rf"(?P<lead>^{_OPENER}|,? (?:and|but) |; )(?:{_OWNED}|"
    + "|".join(f"(?P<t{n}>{pattern})" for n, pattern in enumerate(_PATTERNS.values()))
    + ")",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:[Ii]m?|[Mm]y|[Cc]all me)\b")
_ANY_CLAIM = re.compile("|".join([_OWNED, *_PATTERNS.values()]), re.I)
_GREETING = re.compile(r"hi|hello|hey", re.I)
_DENIED = re.compile(r"\b(?:not|don't|never)\b", re.I)
_LONG_AGO = re.compile(r"\b(?:19|20)\d\d\b|\b(?:years ago|when i was|as a)\b", re.I)
_SUPPOSED = re.compile(r"\b(?:if|suppose|imagine|said|says|told|claims?|wrote)\b", re.I)
# "I love that" is a remark on the conversation, not on its speaker.
_POINTING = re.compile(
    r"(?:it|that|this|these|those|you|your|how|what|some of|the (?:idea|way|sound|look))\b", re.I
)
_PADDING = STOP_WORDS | {"anymore", "longer", "now", "really", "lot", "days", "much", "actually"}

SINGLE = tuple(_SINGLE)
TRAITS = "traits"
"""In the index, the matter of every statement on someone's nature, health, family or moves."""
_TRAIT_TOPICS = ("being:", "health:", "family:", "move:")


class Statement(NamedTuple):
    matter: str
    """What it is about. Of two statements on one matter, the later holds."""
    sentence: str
    clause: str
    """The part of the sentence that says it, for when another part has been corrected."""

    @property
    def is_lasting(self) -> bool:
        return self.matter in SINGLE or self.matter.startswith(_TRAIT_TOPICS)


def own_words(text: str) -> str:
    """A message without what its speaker quoted or pasted."""
    text = text.replace("\r\n", "\n").replace("’", "'").replace("‘", "'")
    begins = _PASTE_BEGINS.search(text)
    own = text[: begins.start()] if begins else text
    if _PASTE_ENDS.search(own) or (begins and _BACKWARD.match(text, begins.start())):
        return ""
    return _QUOTED.sub(lambda quoted: quoted[0] if _TERM.fullmatch(quoted[0]) else _GAP, own)


def statements_in(text: str) -> list[Statement]:
    """The sentences in which a speaker describes themselves."""
    if len(text) > _HEAD_CHARS + _TAIL_CHARS:
        # The end is read only for what it says of the start, such as a signature.
        text = f"{text[:_HEAD_CHARS]}{_GAP}:\n{text[-_TAIL_CHARS:]}"
    # Most turns make no claim at all, and this is the cheap way to see it.
    plain = text.replace("’", "'")
    if not any(_ANY_CLAIM.match(plain, one.start()) for one in _FIRST_PERSON.finditer(plain)):
        return []
    found: list[Statement] = []
    for match in _SENTENCE.finditer(_INTRODUCES.split(own_words(text), maxsplit=1)[0]):
        sentence = match[0].strip()
        if len(sentence) <= _SENTENCE_CHARS and sentence[-1:] != "?" and _GAP not in sentence:
            found += _claims(sentence)
    return found


def note(tx: Connection, drafts: Sequence[Draft], rows: Sequence[int]) -> None:
    """Index the statements of new turns, so that a profile need not read every turn."""
    found = [
        (row, made.speaker, matter, made.at)
        for made, row in zip(drafts, rows, strict=True)
        if made.kind == "turn" and made.speaker
        for one in statements_in(made.content)
        for matter in (one.matter, TRAITS if one.matter.startswith(_TRAIT_TOPICS) else one.matter)
    ]
    statements.add(tx, found)


def _claims(sentence: str) -> Iterator[Statement]:
    claims = list(_CLAIM.finditer(sentence))
    for n, claim in enumerate(claims, 1):
        if _SUPPOSED.search(sentence, 0, claim.start()):
            return
        end = claims[n].start() if n < len(claims) else len(sentence)
        if matter := _matter(claim, sentence[claim.end() : end]):
            yield Statement(matter, sentence, sentence[claim.end("lead") : end])


def _matter(claim: re.Match[str], rest: str) -> str | None:
    if owned := claim["owned"]:
        # A wife's name, job and whereabouts all begin alike, and none corrects another.
        is_one = claim["named"] or owned.lower().startswith(("fav", "birthday", "native"))
        return f"{fold(owned).replace('favourite', 'favorite')}:{'' if is_one else _about(rest)}"
    topic = _TOPICS[int(str(claim.lastgroup)[1:])]
    if topic == "called":
        return "name" if _GREETING.match(claim["lead"]) else f"being:{_about(rest)}"
    if topic == "move":
        return None if _DENIED.search(claim[0]) else _move(rest)
    # "I don't live in Paris" corrects nothing, but "I don't live in Paris anymore" does.
    if topic in _SINGLE and (not _DENIED.search(claim[0]) or re.search("any ?more|now", rest)):
        return topic
    return f"{topic}:{about}" if not _POINTING.match(rest) and (about := _about(rest)) else None


def _move(rest: str) -> str | None:
    """In doubt a move corrects nothing: two dated lines do less harm than a hidden home."""
    is_place = names_a_place(rest)
    if is_place and not _LONG_AGO.search(rest):
        return "home"
    return f"move:{_about(rest)}" if is_place or rest[:1].isupper() else None


def _about(rest: str) -> str:
    clause = re.split(r"[,;:(]| (?:and|but|because|since|so|when|over) ", fold(rest))[0]
    telling = [word for word in re.findall(r"\w[\w+#]*", clause) if word not in _PADDING]
    return " ".join(telling[:_MATTER_WORDS])
