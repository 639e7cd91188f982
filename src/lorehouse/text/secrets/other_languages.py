"""Secrets in sentences that are not English: "mein Passwort ist …", "我的密码是…".

A plain word counts as a password only in German, Spanish, Chinese and Japanese, where the words
that describe one ("abgelaufen") are known. Elsewhere it needs digits or signs.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from lorehouse.text.secrets import MARK_START, Secret, compiled, values
from lorehouse.text.secrets.names import Name, Needs


class _Language(NamedTuple):
    names: dict[str, Needs]
    """Lower-case patterns, parted by `|` and with none inside; and what their values must be."""
    link: str
    """What stands between a name and its value."""
    ordinary: str = ""
    """Words that describe a password, as a pattern."""
    end: str = ""
    """What may follow a plain word, beside the end of a clause."""


_PASSWORD, _CHOSEN, _KEY, _PIN = Needs.ANYTHING, Needs.NO_WORD, Needs.GENERATED, Needs.DIGITS
# These are English too, where other rules know which of them are no secrets.
_PIN_NAME, _TOKEN = r"pin(?<!\wpin)(?!\w)(?!\"? ?[:=])", r"token(?!\"? ?[:=])"
_ABOUT = r"(?: [^\s,.;:!?]{1,24}){0,4}?"
_LANGUAGES = (
    _Language(
        {
            "passwort|kennwort": _PASSWORD,
            f"{_PIN_NAME}(?:-code)?|geheimzahl": _PIN,
            f"schlüssel|{_TOKEN}": _KEY,
        },
        rf"\"?(?: ?[:=]|{_ABOUT} (?:ist|lautet|war|heißt)"
        r"(?: jetzt| nun| noch| übrigens| einfach){0,2}:?"
        r"| auf(?= \S{1,100} (?:geändert|gesetzt))) ",
        r"(?:ab|an|auf|aus|ein|un|vor|zu|zurück|fest|durch|frei|mit)?(?:ge|ver|be|er|ent|über|hinter)"
        r"\S+(?:t|en)|\S+(?:iert|ig|lich|bar|los|sam|haft|end|isch(?<!fisch)|iv|al|ell|är)|un\S+"
        r"|falsch|korrekt|geheim|sicher(?:er)?|schwach|stark|kurz|lang|leer|weg|neu|alt|gut|egal"
        r"|schlecht|einfach|schwer|leicht|komplex|privat|gleich|anders|das(?:selbe)?|der|die|eine?"
        r"|nicht|hier|dort|oben|unten|drin|was|wie|welches|kaputt|pflicht|passwort|schuld|okay|mist",
        " (?:und|aber|falls|für|bitte|geändert|gesetzt) ?",
    ),
    _Language(
        {
            "contrase[ñn]a|mi clave|clave del? wi-?fi|clave de acceso": _PASSWORD,
            r"clave(?<!\wclave)": _CHOSEN,
            _PIN_NAME: _PIN,
            _TOKEN: _KEY,
        },
        rf"\"?(?: ?[:=]|{_ABOUT} (?:es|era|será)(?: ahora)?:?"
        r"|(?<!pin) (?:a|por)(?= \S{0,40}\d)) ",
        r"\S+(?:[ai]d[ao]|ble|iv[ao]|os[ao](?<!mariposa)|nte|ri[ao]|[aei]r|al|ic[ao]|ísima|ct[ao])"
        r"|segura|insegura|débil|fuerte|corta|larga|nueva|vieja|antigua|buena|mala|secreta|fácil"
        r"|difícil|simple|sencilla|compleja|errónea|nula|vacía|mía|tuya|suya|otra|est[ao]|es[ao]"
        r"|distinta|común|aquí|así|cuál|qué|una|muy|mejor|peor|robusta|previa|clave|contraseña",
        " (?:y|pero|por|para|si) ",
    ),
    _Language(
        {"密[码碼]|口令": _PASSWORD, "密[钥鑰]|令牌": _CHOSEN, f"{_PIN_NAME} ?[码碼]?": _PIN},
        r"(?:现在|現在|还|還|就|已经|已經|已)? ?(?:是|[为為]|[改换換设設](?:置)?[成为為]了?"
        r"|[:：=])[ :：]{0,2}",
        r".*[的了吗嗎呢吧么麼啥哪几幾不没沒很太挺是在和有个個错錯对對空弱样樣].*"
        r"|多少|秘密|生日|.*[号號码碼字]",
        "[，。；！、）]",
    ),
    _Language(
        {"パスワード": _PASSWORD, f"暗証番号|{_PIN_NAME}(?:コード)?": _PIN, "キー|トークン": _KEY},
        r" ?(?:[はが:：=]|を(?=[^\s。]{1,100}に(?:変更|設定|し|変え)))[ 、]?",
        r".*[一-鿿].*|[こそあど][れちこ]ら?|.*[いなのんたる]|ランダム|シンプル|デフォルト|ひみつ",
        "です|でした|だ|に(?:変更|設定|し|変え)|[、。！）]",
    ),
    _Language(
        {"senha|mot de passe|wachtwoord|пароль|hasło|비밀번호": _CHOSEN},
        rf"\"?(?:(?: ?[:=—]|{_ABOUT} (?:est|é|is|to):?)? | ?[:：=는] ?)",
    ),
    # Italian has no other word for it, and many languages borrow it.
    _Language({"password": _CHOSEN}, rf"{_ABOUT} (?:è|é|es|est|ist|lautet):? | ?[是は] ?"),
)
# Each after its first letters, so that a pattern is compiled and run only where those are.
_NAMES = [
    ("".join(takewhile(str.isalpha, name)), name, needs, language)
    for language in _LANGUAGES
    for names, needs in language.names.items()
    for name in names.split("|")
]
_QUOTED = r"[\"'`“„«「‘]([^\s\"'`“”»」’]{1,200}+)[\"'`“”»」’]"
# Bare, it ends where Chinese or Japanese begins.
_VALUE = rf"{_QUOTED}|([^\s\"'`\u2000-\uffff]{{1,200}}+)"
# In a script with no spaces, only one's own password is told from the rest of a sentence.
_OWN = r"(?:我的?|私の|僕の)[^\s，。、]{0,6}$"
_UNSPACED = r"([ぁ-ー一-鿿]{4,10}?)(?=です|[，。！]|$)"
_CLAUSE_END = r"(?m)[.,;!)]*+\r?$|[.,;!)]++\s| [(–—-]"
_LABELS = {_KEY: "API_KEY", _PIN: "PIN"}


def in_sentences(text: str, lowered: str) -> Iterator[Secret]:
    for start, name, needs, language in _NAMES:
        for found in compiled(name).finditer(lowered) if start in lowered else ():
            link = compiled(language.link).match(lowered, found.end())
            if link and (span := _secret(text, found.start(), link.end(), language, needs)):
                yield Secret(*span, _LABELS.get(needs, "PASSWORD"))


def is_password(name: str) -> bool:
    """Whether a field of this name holds one."""
    return bool(
        compiled(r"(?:passwort|kennwort|contrase[ñn]a|密[码碼]|パスワード)$").search(name.lower())
    )


def _secret(
    text: str, name_at: int, at: int, language: _Language, needs: Needs
) -> tuple[int, int] | None:
    if not (found := compiled(_VALUE).match(text, at)):
        is_own = needs is _PASSWORD and compiled(_OWN).search(text[max(0, name_at - 8) : name_at])
        found = compiled(_UNSPACED).match(text, at) if is_own else None
        return found.span() if found and not _is_ordinary(found[0], language) else None
    start, value = found.start(found.lastindex or 0), found[1] or found[2].rstrip(".,;:)?")
    span = start, start + len(value)
    if text.startswith(MARK_START, start) or values.is_code(found[1] or found[2]):
        return None
    if not Name("PASSWORD", needs, "pin").accepts(value):
        return None
    if not found[1] and value.endswith("!") and _is_ordinary(value.rstrip("!"), language):
        return None
    if needs is not _PASSWORD or (not value.isdigit() and values.looks_chosen(value)):
        return span
    ends = compiled(f"{_CLAUSE_END}|{language.end}").match(text, span[1])
    if value.isdigit():
        return span if len(value) >= 4 and (found[1] or ends or len(value) >= 6) else None
    word = value.rstrip("!")
    is_word = word.isalpha() and len(word) >= 4 and not values.is_ordinary(word)
    return span if is_word and (found[1] or (ends and not _is_ordinary(word, language))) else None


def _is_ordinary(word: str, language: _Language) -> bool:
    return bool(compiled(language.ordinary).fullmatch(word.lower()))
