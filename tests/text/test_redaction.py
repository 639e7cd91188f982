"""Keys are put together here from parts, so that no scanner takes this file for a leak."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.redaction import cases, is_wrong
from lorehouse.text.redaction import is_secret_name, redact, redact_json

BODY = "q7Zr2LmX9vB4nT6yK1pW8cD3fH5jS0aGuE7iO2xQ4bN9mV1z"
JWT = "eyJ" + BODY[:17] + ".eyJ" + BODY + "." + BODY[:43]
KEYS = [
    ("sk-" + BODY, "SK_TOKEN"),
    ("sk-proj-" + BODY + "_-" + BODY, "SK_TOKEN"),
    ("sk-ant-api03-" + BODY, "SK_TOKEN"),
    ("AIza" + BODY[:35], "GOOGLE_API_KEY"),
    ("AKIA" + BODY[:16].upper(), "AWS_ACCESS_KEY_ID"),
    ("ghp_" + BODY[:36], "GITHUB_PAT"),
    ("gho_" + BODY[:36], "GITHUB_OAUTH"),
    ("ghs_" + BODY[:36], "GITHUB_APP_SERVER_TOKEN"),
    ("github_pat_" + BODY[:22] + "_" + BODY, "GITHUB_FINEGRAINED_PAT"),
    ("glpat-" + BODY[:20], "GITLAB_TOKEN"),
    ("xoxb-" + "1234567890-" + BODY[:24], "SLACK_TOKEN"),
    ("sk_live_" + BODY[:24], "STRIPE_KEY"),
    ("hf_" + BODY[:34], "HUGGINGFACE_TOKEN"),
    ("npm_" + BODY[:36], "NPM_TOKEN"),
    ("pplx-" + BODY, "PERPLEXITY_API_KEY"),
    ("lh_" + BODY[:41] + "_-", "LOREHOUSE_TOKEN"),
    (JWT, "JWT"),
]
PLACED = [
    ("OPENAI_API_KEY=sk-" + BODY, "OPENAI_API_KEY=[REDACTED:API_KEY]"),
    ("export DEPLOY_TOKEN=abc && make", "export DEPLOY_TOKEN=[REDACTED:TOKEN] && make"),
    ("my_secret=swordfish then run", "my_secret=[REDACTED:SECRET] then run"),
    ("AWS_SECRET_ACCESS_KEY=wJa/K7+" + BODY, "AWS_SECRET_ACCESS_KEY=[REDACTED:SECRET]"),
    ("LONG_TOKEN=" + BODY * 200 + " ok", "LONG_TOKEN=[REDACTED:TOKEN] ok"),
    ('{"apiKey": "abc", "n": 1}', '{"apiKey": "[REDACTED:API_KEY]", "n": 1}'),
    (r"{\"password\": \"open sesame\"}", r"{\"password\": \"[REDACTED:PASSWORD]\"}"),
    (r'password = "a\"b c"', 'password = "[REDACTED:PASSWORD]"'),
    ("db:\r\n  password: swordfish\r\n", "db:\r\n  password: [REDACTED:PASSWORD]\r\n"),
    ("The password: hunter2.", "The password: [REDACTED:PASSWORD]."),
    ("DB_PASSWORD=pä55wört", "DB_PASSWORD=[REDACTED:PASSWORD]"),
    ("token=login(password='x1')", "token=login(password='[REDACTED:PASSWORD]')"),
    ("https://h/x?token=a1b2c3d4&page=2", "https://h/x?token=[REDACTED:TOKEN]&page=2"),
    ("Authorization: Bearer abcdefgh", "Authorization: Bearer [REDACTED:BEARER_TOKEN]"),
    ("Send bearer " + JWT + ".", "Send bearer [REDACTED:BEARER_TOKEN]."),
    ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [REDACTED:BASIC_AUTH]"),
    (
        "postgres://app:p@ss@db:5432/x",
        "postgres://app:[REDACTED:DB_URL_WITH_CREDENTIALS]@db:5432/x",
    ),
    ("redis://:a/b@cache", "redis://:[REDACTED:DB_URL_WITH_CREDENTIALS]@cache"),
    ("https://ana:swordfish@h/x", "https://ana:[REDACTED:URL_PASSWORD]@h/x"),
]
HARMLESS = [
    "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.",
    "550e8400-e29b-41d4-a716-446655440000",
    "/srv/app/src/main/java/com/example/billing/InvoiceReconciliationService.java",
    "sha256:" + "ab12" * 16,
    "He was the bearer of bad news. Use Bearer authentication with a bearer token.",
    "The secret: always be kind. A token: something small.",
    "I forgot my password: it was too long",
    "token = get_token()",
    "token = tokens[0]",
    'api_key = os.environ["OPENAI_API_KEY"]',
    "Client(api_key=api_key, password=pw, token=self.token)",
    "def login(password: str, token: Token | None = None):",
    "if password == other:",
    'password = input("Password: ")',
    'max_tokens=800, eos_token="</s>", next_page_token=abc123def',
    "API_KEY=$OTHER API_TOKEN=${{ secrets.TOKEN }} MY_SECRET=<yours>",
    "task-management-system-for-2024 and sk-learn-is-a-nickname",
    "http://localhost:8080/users/ana@example.com ssh://git@example.com:22/x",
    "postgres://app:${PASSWORD}@db/x",
    "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
    "hf_hub_download npm_config_registry",
    "我们的数据库迁移到了上海机房",
]


@pytest.mark.parametrize(("key", "label"), KEYS)
@pytest.mark.parametrize("around", ["{}", "Use {}.", '"{}"', "密钥是{}谢谢", r"one\n{}\ntwo"])
def test_a_key_is_known_by_its_shape(key, label, around):
    assert redact(around.format(key)) == around.format(f"[REDACTED:{label}]")


@pytest.mark.parametrize(("text", "expected"), PLACED)
def test_a_secret_is_known_by_its_place(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_no_secret_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n", r"\n", " "])
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(("kind", "label"), [("RSA ", ""), ("", ""), ("OPENSSH ", "OPENSSH_")])
def test_private_keys_whole_or_cut_off(kind, label, whole, newline):
    lines = [f"-----BEGIN {kind}PRIVATE KEY-----", BODY, BODY]
    lines += ["ab==", f"-----END {kind}PRIVATE KEY-----"] if whole else []
    text = f"Here: {newline.join(lines)}\n\nIs it valid?"
    assert redact(text) == f"Here: [REDACTED:{label}PRIVATE_KEY]\n\nIs it valid?"


PIECES = [key for key, _ in KEYS] + [text for text, _ in PLACED if len(text) < 99] + HARMLESS


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=5), st.sampled_from([" ", "\n", ", ", ": ", "="]))
def test_redacting_twice_changes_nothing(pieces, between):
    once = redact(between.join(pieces))
    assert redact(once) == once


@pytest.mark.parametrize(
    "unit", ["eyJ", "sk-", "a://b:@ ", "bearer ", "-----BEGIN PRIVATE KEY-----", "token=f("]
)
def test_long_runs_of_near_misses_end(unit):
    text = unit * (200_000 // len(unit))
    assert redact(text) == text


def test_secret_names():
    secret = ["password", "api_key", "X-Api-Key", "githubToken", "client_secret", "Authorization"]
    plain = ["key", "author", "max_tokens", "token_count", "next_page_token", "secretary", "bypass"]
    assert [name for name in secret + plain if is_secret_name(name)] == secret


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</Private>", "a @ d @"),
        ("a <private>b <private>c</private> d</private> e", "a @ e"),
        ("a <private>b <private>c</private> d", "a @"),
        ("a <private >b</private\n> c <private>never closed", "a @ c @"),
        ("the </private> tag", "the </private> tag"),
    ],
)
def test_what_stands_in_private_tags_is_dropped(text, expected):
    assert redact(text) == expected.replace("@", "[REDACTED:PRIVATE]")


@pytest.mark.parametrize("seed", range(3))
def test_a_redacted_label_or_metadata_stays_as_it_is(seed):
    for case in cases("secrets", seed):
        once = redact_json(json.loads(case.text) if case.is_json else {case.text: case.text})
        assert redact_json(once) == once


NAMELESS = {'new Stripe("«‹a32›»")', "«pk.‹a8›.‹a40›» is the Mapbox secret"}
LIKE_A_REMARK = {"La contraseña del correo es «pezespada» y caduca en marzo"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch", ["secrets", "lookalikes"])
def test_everyday_forms_are_redacted_and_their_lookalikes_kept(batch, seed):
    given = cases(batch, seed)
    assert len(given) >= 200
    wrong = {case.line for case in given if is_wrong(case, redact, redact_json)}
    assert wrong <= NAMELESS | LIKE_A_REMARK
    assert [case.text for case in given if redact(redact(case.text)) != redact(case.text)] == []


@pytest.mark.parametrize(
    ("between", "value"), [(" ", "+Xk29fLq8z"), ("\n", "+Xk29fLq8z"), ("\n", ")hunter")]
)
def test_earlier_quotes_do_not_make_a_value_look_like_the_end_of_a_prompt(between, value):
    for length in range(1, 60):
        settings = [f'USER="{"a" * length}"', 'DB_PASSWORD="a1B2a1B2"', f'MY_SECRET_KEY="{value}"']
        assert redact(between.join(settings)).endswith('MY_SECRET_KEY="[REDACTED:SECRET]"')


@pytest.mark.parametrize(
    "code",
    [
        'url = "http://host/?api_key="+key1+"&q=1"',
        'url = "http://host/?api_key="+my_key1',
        """word = input("Password: ").encode('utf8')""",
    ],
)
def test_code_after_a_string_that_ends_in_a_secret_name_is_kept(code):
    assert redact(code) == code


@pytest.mark.parametrize("value", ["butterfly", "lightning", "Zx9$kLm#2vQp", "12345678", "a-b-c-d"])
@pytest.mark.parametrize(
    "form", ["Pwd={};", "**Password:** {} for now", "x --password {}", "My password is {}."]
)
def test_a_password_is_redacted_whatever_it_looks_like(form, value):
    assert redact(form.format(value)) == form.format("[REDACTED:PASSWORD]")


@pytest.mark.parametrize(
    "sentence",
    ["La mia password è {}", "Mi password del wifi es {}.", "Mein Password ist {}", "password是{}"],
)
def test_the_english_word_names_a_password_in_other_languages(sentence):
    assert redact(sentence.format("Zq8vLm2x")) == sentence.format("[REDACTED:PASSWORD]")
    assert redact(kept := sentence.format("scaduta")) == kept
