"""Secrets that are known by their position: in a URL, a header or a command."""

from collections.abc import Iterator

from lorehouse.text.secrets import Secret, compiled, values
from lorehouse.text.secrets.names import Name, Needs, classify

_URL_PASSWORD = (
    r"(?<![A-Za-z0-9+])(?P<scheme>[A-Za-z][A-Za-z0-9+]{1,30})://(?:[^\s:/\"'\[]{0,128}:"
    r"(?!\d{1,5}[/?#,])(?P<value>[^\s/\"']{1,256}|[^\s@\"']{1,128})|(?P<user>[\w.~%+=-]{16,256}+))"
    r"@(?=[\w\[/])"
)
_URL_TOKEN = r"://([\w.~%+=-]{16,256}+):(?:x-oauth-basic|x|X|api_token)?@"
_DATABASES = ("postgres", "mysql", "mariadb", "mongodb", "redis", "amqp", "mssql")
_AUTHORIZATION = (
    r"(?i)(?P<header>authorization\\?[\"']?\]?[ \t]{0,8}[:=,]?[ \t]{0,8}\\?[\"'`]?)?"
    r"\b(?P<scheme>bearer|basic|token|api-?key|bot|ssws|oauth|key|negotiate|ntlm|splunk)"
    r"[ \t]{1,8}(?P<value>[\w.~+/|-]*[\w~+/]=*)"
)
_COOKIES = (
    r"(?i)(?:\bcookie\\?[\"']?[ \t]{0,8}[:=,][ \t]{0,8}|--cookie[ =]|\s-b )\\?[\"']?"
    r"((?:[\w.-]{1,64}=[^\s;\"'\\]*+(?:; ?)?)++)"
)
_COOKIE_SETTINGS = ("path", "domain", "expires", "max-age", "samesite")

_INSERT = r"insert into \S{1,100} ?\(([^()]{1,1000}+)\)\s{0,40}+values"
_ROW = r"[\s,]{0,40}+\(((?:'[^']{0,1000}+'|[^()']|\([^()]{0,200}+\)){1,1000}+)\)"
_SQL_VALUE = r"'((?:[^']|'')*+)'|(?:[^\s,(']|\([^()]*+\))++"
_VARIABLE = r"\b([A-Z][A-Z0-9_]{2,64}+)=[\"']?([\w+/-]{32,}+=*+)(?![.:@])"
_PUBLIC = r"ID$|PUB|HASH|SHA|SUM|DIGEST|CERT|FINGERPRINT|NONCE|SITE|NAME|PATH|DIR|URL|IMAGE|PAGE"
_HEADING = r"(?:\||(?=[\w\"].*[^,;\s]\r?$))(?:[\w \"-]{1,40}+([,|\t;]))++[\w \"-]{0,40}\r?$"

_WORD = r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|([^\s\"'`;|-][^\s\"'`;|]{0,200}+))"
_STRING = r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})')"
_ANY_STRING = r"(?:\"[^\"\n]{0,100}\"|'[^'\n]{0,100}'|[\w.]{1,40})"
# The rest of a command up to a flag, over lines that end in a backslash.
_THEN = r"\b(?:[^\n|;&]|(?<=\\)\n){0,300}?\s"
_ECHO = rf"\b(?:echo|printf)(?: -n)? {_WORD} ?\| ?"
_OF_USER = r"[\"']?[^\s:\"']{1,100}:([^\s\"'`]{1,200}+)"

# Hints (in lower case), pattern, and what the value must look like. The value is its last group.
_PLACES = (
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb)[a-z-]*{_THEN}-p{_WORD}", Needs.ANYTHING),
    (("7z", "rar "), rf"\b(?:7z[az]?|rar|unrar){_THEN}-p{_WORD}", Needs.ANYTHING),
    (
        ("curl",),
        rf"\bcurl{_THEN}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_OF_USER}",
        Needs.ANYTHING,
    ),
    (("--auth", "http -a"), rf"(?:--auth[ =]|\bhttp -a ){_OF_USER}", Needs.ANYTHING),
    (
        (" -p ",),
        r"(?m)(?:^|[;&|`] ?)(?![^\n;&|`]{0,200}(?:mysql|mariadb|docker|journalctl))"
        rf"[^\n;&|`]{{1,200}}? -[uU] \S{{1,100}} -p {_WORD}",
        Needs.NO_WORD,
    ),
    (("ssh-keygen",), rf"\bssh-keygen{_THEN}-[NP] {_WORD}", Needs.ANYTHING),
    (("openssl",), rf"\bopenssl{_THEN}-[kK] {_WORD}", Needs.ANYTHING),
    (
        ("curl",),
        rf"\bcurl{_THEN}(?:-u|--user) [\"']?([\w-]{{16,200}}):[\"']?(?!\S)",
        Needs.GENERATED,
    ),
    (("freerdp",), rf"freerdp{_THEN}/p:{_WORD}", Needs.ANYTHING),
    (
        ("@",),
        r"\w@[\w-]{1,60}\.[a-z.]{2,20} / ((?=\S{0,30}[A-Za-z])[^\s@]{6,100}?)[.,]?(?!\S)",
        Needs.NO_WORD,
    ),
    (
        (", password =", ", pwd ="),
        rf", (?:password|pwd) = {_ANY_STRING}, {_STRING}",
        Needs.ANYTHING,
    ),
    (("lftp",), rf"\blftp{_THEN}-u [^\s,]{{1,100}},{_WORD}", Needs.ANYTHING),
    (("community",), rf"\b(?:snmp-server |r[ow])community {_WORD}", Needs.NO_WORD),
    (("appid=", "sonar."), r"(?:[?&]appid|sonar\.login)=([0-9a-f]{32,40})\b", Needs.GENERATED),
    (("code=",), r"[?&]code=([\w/%=-]{32,400})", Needs.GENERATED),
    (("auth ",), r"(?m)(?:^|> )AUTH (?:\w{1,64} )?(\S{6,200})\r?$", Needs.NO_WORD),
    (
        ("recovery code", "backup code"),
        r"(?i)(?:recovery|backup) code(?: is|:) ((?=[a-z-]{0,40}\d)[a-z0-9-]{8,64})",
        Needs.ANYTHING,
    ),
    (
        ("value",),
        rf"\bvalue: {_WORD}\s{{1,40}}name: [A-Z_]{{0,40}}(?:PASSWORD|SECRET|TOKEN|API_KEY)\b",
        Needs.ANYTHING,
    ),
    (("wifi:",), r"\bWIFI:(?:[A-Z]:[^;\n]{0,64};){0,4}P:((?:\\.|[^;\n\\]){1,64});", Needs.ANYTHING),
    (("sshpass",), rf"\bsshpass -p ?{_WORD}", Needs.ANYTHING),
    (
        ("login", "mongo"),
        rf"(?:\b(?:docker|podman|az|oc|cf|registry|skopeo) login"
        r"|(?<![\w/:-])mongo(?:sh|dump|restore|export|import)?(?= -| [\"']?mongodb| \w+ -u))"
        rf"{_THEN}-p[ =]?(?!\d+:\d){_WORD}",
        Needs.ANYTHING,
    ),
    (
        ("redis-cli", "valkey-cli"),
        rf"\b(?:redis|valkey)-cli{_THEN}(?:-a|AUTH) {_WORD}",
        Needs.ANYTHING,
    ),
    (
        ("sqlcmd", "bcp", "zip", "mosquitto", "ipmitool"),
        rf"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool){_THEN}-P ?{_WORD}",
        Needs.ANYTHING,
    ),
    (
        ("ldap", "security "),
        rf"\b(?:ldap[a-z]+|security add-[a-z-]+){_THEN}-w {_WORD}",
        Needs.ANYTHING,
    ),
    (
        ("htpasswd",),
        rf"\bhtpasswd(?= -\w*b| -\w+ -b)(?: \S{{1,100}}){{2,4}} {_WORD}",
        Needs.ANYTHING,
    ),
    (
        ("smbclient",),
        rf"\bsmbclient{_THEN}-U ?[\"']?[^\s%]{{1,100}}%([^\s\"']{{1,200}})",
        Needs.ANYTHING,
    ),
    (("net use",), rf"\bnet use(?:r \S+|{_THEN}/user:\S+) (?![/*]){_WORD}", Needs.NO_WORD),
    (("rabbitmqctl",), rf"\brabbitmqctl (?:add_user|change_password) \S+ {_WORD}", Needs.ANYTHING),
    (("wpa_passphrase",), rf"\bwpa_passphrase {_ANY_STRING} {_WORD}", Needs.ANYTHING),
    (("vault ",), rf"\bvault (?:login|operator unseal) {_WORD}", Needs.GENERATED),
    (("secret set",), rf"\bsecret set{_THEN}(?:-b|--body|--value)[ =]{_WORD}", Needs.ANYTHING),
    (("pass:",), r"-pass\w* [\"']?pass:([^\s\"']{1,200})", Needs.ANYTHING),
    (("chpasswd",), rf"\becho {_OF_USER}[\"']? ?\| ?(?:sudo )?chpasswd", Needs.ANYTHING),
    (
        ("sudo -s", "stdin", "--with-token", "secret create"),
        rf"{_ECHO}(?:sudo -S|docker secret create"
        r"|[^\n|]{0,200}?--(?:(?:password-)?stdin|with-token))",
        Needs.ANYTHING,
    ),
    (("securestring",), rf"(?i)ConvertTo-SecureString (?:-String )?{_STRING}", Needs.ANYTHING),
    (
        ("identified ",),
        rf"(?i)\b(?:user|role|grant){_THEN}identified (?:with \S+ )?by (?:password )?{_STRING}",
        Needs.ANYTHING,
    ),
    (("identified ",), r"\bIDENTIFIED BY (?!PASSWORD|RANDOM)(\w[^\s;]{2,100})", Needs.ANYTHING),
    (
        ("password for",),
        rf"(?i)\bset password for \S+ ?= ?(?:password\()?{_STRING}",
        Needs.ANYTHING,
    ),
    (
        ("sqlplus", "jdbc:oracle", "expdp", "impdp"),
        r"(?:\b(?:sqlplus|expdp|impdp) (?:-\w )?|jdbc:oracle:\w+:)\w+/([^\s@]{1,100})",
        Needs.ANYTHING,
    ),
    (
        ("@tcp(", "@unix("),
        r"(?<![\w.-])[\w.-]{1,64}:([^\s\"']{1,100}?)@(?:tcp|unix)\(",
        Needs.ANYTHING,
    ),
    ((":5432:",), r"(?m):5432:[\w*-]{1,64}:[\w.-]{1,64}:(\S{1,200})\r?$", Needs.ANYTHING),
    (
        ("auth", "login(", "credential"),
        rf"(?:\b(?i:auth)(?: ?= ?)?|(?:Basic|Digest)Auth|basic_?[aA]uth|\.login|\bauthenticate"
        rf"|(?:Network|Plain|Password)Credentials?)\({_ANY_STRING}, ?{_STRING}\)",
        Needs.ANYTHING,
    ),
    (("root", "admin"), rf"[(,] ?[\"'](?:root|admin)[\"'], ?{_STRING}[,)]", Needs.NO_WORD),
    (
        ("getconnection(",),
        rf"getConnection\({_ANY_STRING}, ?{_ANY_STRING}, ?{_STRING}\)",
        Needs.ANYTHING,
    ),
    (
        ("password",),
        rf"(?i)\buse {_WORD} (?:as|for) (?:the|my|your|our) (?:\w+ )?password",
        Needs.NO_WORD,
    ),
    (("password",), rf"(?<!\S){_WORD} is (?:the|my|your|our) (?:\w+ )?password", Needs.NO_WORD),
    (
        ("login", "log in", "sign in", "cred"),
        r"(?i)\b(?:log ?in|sign in|cred(?:ential)?s)(?: (?:for|to)(?: \S{1,40}){1,3}?)?"
        r"(?: (?:is|are|with|as)|:):? "
        r"[\w.@+-]{2,64}(?: ?/ ?|:)([^\s/]{5,100}?)[.,]?(?!\S)",
        Needs.NO_WORD,
    ),
    (
        ("phrase", "mnemonic", "seed"),
        r"(?:(?i:(?:seed|recovery|backup)[ _](?:phrase|words)|mnemonic|\bseed))"
        r"[\"']?(?: is:?| ?[:=])\s{0,4}[\"']?"
        r"((?:(?!(?:the|and|for|you) )[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
        Needs.ANYTHING,
    ),
)
_BY_HINT = [(hint, (pattern, needs)) for hints, pattern, needs in _PLACES for hint in hints]


def in_urls(text: str, lowered: str) -> Iterator[Secret]:
    if "://" not in text or "@" not in text:
        return
    for match in compiled(_URL_TOKEN).finditer(text):
        if values.looks_generated(match[1]):
            yield Secret(*match.span(1), "URL_PASSWORD")
    for match in compiled(_URL_PASSWORD).finditer(text):
        if match["user"] and _is_token(match["scheme"], match["user"]):
            yield Secret(*match.span("user"), "URL_PASSWORD")
        elif match["value"] and not _stands_for_one(match["value"]):
            is_database = match["scheme"].lower().startswith(_DATABASES)
            label = "DB_URL_WITH_CREDENTIALS" if is_database else "URL_PASSWORD"
            yield Secret(*match.span("value"), label)


def in_headers(text: str, lowered: str) -> Iterator[Secret]:
    if "bearer" in lowered or "authorization" in lowered:
        for match in compiled(_AUTHORIZATION).finditer(text):
            value, scheme = match["value"], match["scheme"].lower()
            if match["header"] and compiled("[:=,]").search(match["header"]):
                secret = len(value) >= 6 and not values.is_ordinary(value)
            else:
                secret = bool(scheme == "bearer" or match["header"]) and values.looks_chosen(value)
            if secret and not _stands_for_one(value):
                label = "BASIC_AUTH" if scheme == "basic" else "BEARER_TOKEN"
                yield Secret(*match.span("value"), label)
    if "cookie" in lowered or "curl" in lowered:
        for match in compiled(_COOKIES).finditer(text):
            for pair in compiled(r"([\w.-]++)=([^\s;]*+)").finditer(text, *match.span(1)):
                if pair[1].lower() not in _COOKIE_SETTINGS and _is_session(pair[1], pair[2]):
                    yield Secret(*pair.span(2), "COOKIE")


def in_commands(text: str, lowered: str) -> Iterator[Secret]:
    for pattern, needs in dict.fromkeys([place for hint, place in _BY_HINT if hint in lowered]):
        name = Name("PASSWORD", needs, "password")
        for match in compiled(pattern).finditer(text):
            group = match.lastindex or 0
            if name.accepts(match[group]) and not _stands_for_one(match[group]):
                yield Secret(*match.span(group), name.label)


def in_environment(text: str, lowered: str) -> Iterator[Secret]:
    """A variable whose name says nothing either way, and whose value can only be a key."""
    if "=" in text:
        for match in compiled(_VARIABLE).finditer(text):
            if values.is_surely_generated(match[2]) and not compiled(_PUBLIC).search(match[1]):
                yield Secret(*match.span(2), "SECRET")


def in_columns(text: str, lowered: str) -> Iterator[Secret]:
    """The cells under a heading such as "password", in CSV or a Markdown table."""
    if "\n" not in text or not any(hint in lowered for hint in ("pass", "secret", "token", "key")):
        return
    between, width, start = "", 0, 0
    columns: dict[int, Name] = {}
    for line in text.split("\n"):
        if columns and len(cells := line.split(between)) == width:
            at = start
            for number, cell in enumerate(cells):
                value = cell.strip(' \r"`')
                name = columns.get(number)
                if name and name.accepts(value) and _is_cell_secret(name, value):
                    yield Secret(
                        at + cell.index(value), at + cell.index(value) + len(value), name.label
                    )
                at += len(cell) + 1
        elif heading := compiled(_HEADING).match(line):
            between = heading[1]
            names = [classify(cell.strip(' \r"')) for cell in line.split(between)]
            columns, width = {n: name for n, name in enumerate(names) if name}, len(names)
        else:
            columns = {}
        start += len(line) + 1


def in_inserts(text: str, lowered: str) -> Iterator[Secret]:
    """The same in SQL: `INSERT INTO users (name, password) VALUES ('ana', '…')`."""
    for insert in compiled(_INSERT).finditer(lowered) if "insert into" in lowered else ():
        names = [classify(column.strip(' \n"`')) for column in insert[1].split(",")]
        position = insert.end()
        while row := compiled(_ROW).match(text, position):
            cells = compiled(_SQL_VALUE).finditer(text, *row.span(1))
            for name, cell in zip(names, cells, strict=False):
                if name and cell[1] and name.accepts(cell[1]):
                    yield Secret(*cell.span(1), name.label)
            position = row.end()


def _is_cell_secret(name: Name, value: str) -> bool:
    if values.is_code(value) or compiled(r".*[\w]=[^=]|.*[(){}\[\]]").match(value[:200]):
        return False
    return values.looks_chosen(value) if name.label == "PASSWORD" else values.looks_generated(value)


def _is_token(scheme: str, user: str) -> bool:
    is_long = len(user) >= 20 and user.isalnum()
    return scheme.lower().endswith(("http", "https")) and (is_long or values.looks_generated(user))


def _is_session(name: str, value: str) -> bool:
    if not value or values.is_placeholder(value):
        return False
    is_named = compiled(r"(?i)sess|sid|auth|token|jwt|login|remember").search(name)
    return len(value) >= 6 if is_named else values.looks_generated(value)


def _stands_for_one(value: str) -> bool:
    """Whether it is a placeholder, as in `user:PASSWORD@host` and `Bearer ACCESS_TOKEN`."""
    is_name = compiled(r"[A-Z_]+$|pass(?:word)?$|\w+_token$").match(value) and classify(value)
    return bool(is_name) or values.is_placeholder(value)
