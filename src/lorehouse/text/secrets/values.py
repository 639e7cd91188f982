"""What a value looks like: a secret, a placeholder, code or ordinary words."""

from lorehouse.text.secrets import compiled

_PLACEHOLDER = (
    r"(?i)\[(?:REDACTED|hidden|filtered|masked)|[$#][{(]|\$(?:env:)?[a-z_]+$|\$\d$|%[\w():]+%$"
    r"|(?:%(?:\(\w+\))?[sdrvq]\W?)+$|\{[%a-z_.\[\]'\" ]*\d?[}:!(]|\{\{|\{[a-z_.]*$"
    r"|<[^>]*>$|<[%<]|<[a-z_-]+$|\[[a-z _-]+\]$"
    r"|[\W_x]+$|[\w-]{0,16}(?:\.\.\.|…|\*{3,}|x{5,})[\w-]{0,4}$|__\w+__$|@\w+@$"
    r"|(?:your|insert|enter|replace|paste|put)[_ -]|your[a-z]*(?:key|token|password|secret)$"
    r"|[\w -]+[_ -]here$|(?:~|\.{1,2})/[\w.]|(?-i:/[a-z][a-z0-9_.-]{1,20}(?:/|$))|[a-z]:\\"
    r"|[a-z][a-z0-9+]{1,15}://|(?:arn|vault|env|file|ssm):|ENC[\[(]|!(?:vault|secret|ref|sub|env)$"
    r"|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|pfx|jks|env|gpg|crt|pub|py|js|ts|md|png|html)$"
    r"|(?:none|null|nil|true|false|undefined|required|optional|redacted|hidden|todo|tbd|n/a"
    r"|placeholder|str|string|bytes|int|bool|any)$"
    r"|\(\?[:P]|.*(?:\[\^?(?:a-[zf]|0-9)|\\[wd][{+*])"  # a pattern
)
# To the pattern above, Chinese and Japanese are signs. One that names a password is a caption.
_UNSPACED_WORD = "(?!.*(?:密[码碼钥鑰]|パスワード))[ぁ-ヺー一-鿿]{4,12}$"
_VARIABLE = r"\$[A-Z][A-Z0-9_]*$|\$[a-z_]+\d?(?:$|->|\[)|[:@]{1,2}[a-z_]+$"
_CODE = (
    r"[&*!$@]{0,2}[A-Za-z_][\w.:?>-]*(?:\((?:$|\)?[,;.)]*$|[^)]*$|[\w.,=*]*\)+(?:$|[.,;\[(]))"
    r"|\[(?:$|[^\]]*$|[\w.:,+-]*\]+(?:$|[.,;\[()]))|<[A-Za-z_][\w<>,]*$)"
    r"|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+[(\[]"
    r"|[&*!]?[A-Za-z_][A-Za-z_]*\d{0,2}(?:(?:\??\.|->|::)[A-Za-z_]+\d{0,3})+!?$|[(\[]|&(?:str|')"
    r"|(?:[ui](?:8|16|32|64)|u?int\d+(?:_t)?|Uint8Array|bytes32)$"
    r"|[\w.]+(?:Private|Public)Key\w*$"
)
_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_ENDS_IN_A_TIME = r"(?<=[a-z])[-_]1\d{12}$"  # In milliseconds, as `Date.now()` gives it.
_TECHNICAL = (
    r"(?i)(?:(?:sha|md|aes|rsa|[hre]s|ed|x|utf|base|argon|pbkdf|oauth|v|ipv|pkcs|tls|ssl|rc|ec|s)"
    r"-?#?[\d.]+(?:id?)?|1password|2fa|\d{1,4}\+?-?(?:bits?|bytes?|char\w*|digits?|[smhdk]|st|nd|th)"
    r"|\d{4}-\d\d-\d\d\S*|\d\d?[.:/]\d+\S*|#\d+)(?:[-/'][a-z0-9-]*)?$"
)
# What is said of a password, or stands for one in code, and is not one.
_ORDINARY = frozenset(
    """
    a an the this that these those it its my your his her our their one some any no not none all
    both each other another same different something anything nothing everything what which who
    whatever how why when where here there below above inside elsewhere somewhere in on at to of
    for from with without by as and or but if so then too very also still just only now never
    always already again yet is are was be been has have had will would can could should must may
    do does i you we they he she me us them mine yours ours like about over under out up off yes
    ok okay fine good bad better best worse great wrong right correct incorrect valid invalid weak
    weaker strong stronger long longer short shorter empty blank unset set reset sent kept lost
    gone known unknown shown given taken stolen forgotten written broken chosen hidden read put
    safe unsafe secure insecure private public random unique new old current stale fresh simple
    easy hard complex common plain clear plaintext cleartext text present absent mandatory
    necessary unnecessary temporary permanent default standard important enough due ready live
    identical equal similar sufficient irrelevant redundant obsolete static dynamic constant
    numeric alphanumeric lowercase uppercase visible null false true key crucial essential vital
    critical terrible weird odd garbage next first last auto manual prompt ask see use get
    value val data input output result res arg args param params name user username email field
    item line raw tmp temp var obj self cls await async lambda function func def return yield
    number boolean object char varchar byte list dict type write inherit include omit
    confidential sensitive used saved fixed owned added asked typed named daily weekly monthly
    quarterly yearly missing working failing changing expiring pending annoying confusing boring
    embarrassing leaking showing hashing coming following matching existing handling being
    policy manager hash salt length strength rule rules form file auth login bcrypt scrypt argon
    """.split()  # noqa: SIM905
)
_DESCRIBES = r"[a-z-]{2,}(?:..ed|[ai]ble|[st]ive|less|ful|ous|ally|tion|ment)$"


def is_placeholder(value: str) -> bool:
    """Whether it stands for a secret that is elsewhere: `${TOKEN}`, `<yours>`, `****`, a path."""
    if compiled(_UNSPACED_WORD).match(value):
        return False
    return len(value) < 200 and bool(
        compiled(_PLACEHOLDER).match(value) or compiled(_VARIABLE).match(value)
    )


def is_code(value: str) -> bool:
    return bool(compiled(_CODE).match(value))


def is_ordinary(word: str) -> bool:
    """Whether it says something of a password ("wrong", "expired"), or is a common variable."""
    word = word.lower()
    return word in _ORDINARY or len(word) < 3 or bool(compiled(_DESCRIBES).match(word))


def is_uuid(value: str) -> bool:
    return bool(compiled(_UUID).match(value))


def parts(value: str) -> list[str]:
    """`dbPassword_2` gives db, Password and 2."""
    return compiled(_PART).findall(value)


def is_words(value: str) -> bool:
    """Whether it is made of words and short numbers, as names of branches and variables are."""
    undated = compiled(_ENDS_IN_A_TIME).sub("", value)
    if is_uuid(value) or compiled(r"[0-9a-fA-F]{12}").search(undated):
        return False
    return all(map(_is_readable, compiled(r"[\W_]+").split(value[:200])))


def _is_readable(piece: str) -> bool:
    found = parts(piece)
    if len(piece) > 4 and (len(found) > 1 + len(piece) / 4 or sum(map(str.isdigit, found)) > 2):
        return False
    words = [one.lower() for one in found if not one.isdigit()]
    letters = "".join(words)
    if any(len(word) > 24 or compiled(r"[^aeiouy]{8}").search(word) for word in words):
        return False
    return len(letters) < 9 or sum(map(letters.count, "aeiouy")) >= len(letters) / 4.5


def looks_chosen(value: str) -> bool:
    """Whether it is no word, but could be a password: `hunter2`, `p@ssword`, `12345678`."""
    if len(value) < 4 or " " in value or compiled(_TECHNICAL).match(value):
        return False
    if value.isdigit():
        return len(value) >= 6
    has_letter = any(c.isalpha() for c in value)
    return has_letter and bool(compiled(r"[\d!@#$%^&*+~]").search(value) or looks_generated(value))


def looks_generated(value: str) -> bool:
    """Whether it could be a key that a machine made."""
    return bool(compiled(r"[\w+/=.~:%|$!@#^&*-]{16,}$").match(value)) and not is_words(value)


def is_surely_generated(value: str) -> bool:
    """Whether it is long, random and of both cases, which hashes and UUIDs are not."""
    kinds = (str.isupper, str.islower, str.isdigit)
    return (
        len(value) >= 20 and all(any(map(kind, value)) for kind in kinds) and looks_generated(value)
    )
