import pytest

FILLER = "The committee went through the agenda and noted that nothing had changed since then. "


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们的数据库迁移到了上海机房", "数据库"),
        ("我们的数据库迁移到了上海机房", "机房"),
        ("我们的数据库迁移到了上海机房", "数据库在哪里"),
        ("明日は東京で会議があります", "会議"),
        ("우리는 서울에서 만났습니다", "서울"),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด"),
        ("Мы переехали в Москву", "москва"),
        ("मुझे किताबें पसंद हैं", "किताबें"),
        ("Le café de Zoë est fermé", "CAFE zoe"),
    ],
)
def test_any_script(busy, text, query, vector):
    for other in (
        "今天天气很好",
        "他买了一台新手机",
        "猫が好きです",
        "내일 비가 옵니다",
        "Какая погода",
    ):
        busy.add(other)
    row = busy.add(text)
    assert busy.rows(query, vector=vector)[0] == row
    assert text in busy.relevant(query, vector=vector)


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ERR_CONN_4012", "ERR_CONN_4021"),
        ("src/auth/login.py", "src/login/auth.py"),
        ("v2.3.1", "v2.1.3"),
        ("9fceb02d0ae598e", "9fceb20d0ae598e"),
        ("PAY-1432", "PAY-1423"),
    ],
)
def test_the_exact_identifier_comes_first(busy, one, other, vector):
    buried = busy.say("assistant", f"{FILLER * 8}It came down to {one} in the end.", "logs")
    plain = busy.add(f"The trouble is with {other}.")
    for template in ("{}", "what is the trouble with {}?"):
        assert busy.rows(template.format(one), vector=vector)[0] == buried
        assert busy.rows(template.format(other), vector=vector)[0] == plain


@pytest.mark.parametrize(
    "query",
    ['auth-v2 AND "', "*", "%", "🙂", "the of and", "", " ", "\0", "\ud800", "9999-99-99", "Ana"],
)
def test_any_string_is_a_query(busy, query):
    hits = busy.search(query)
    assert len(hits) == 10
    assert all(0 <= hit.score <= 1 and 0 <= hit.relevance <= 1 for hit in hits)
    assert len(busy.search(query, vector=False)) == (10 if query == "Ana" else 0)


def test_a_very_long_query(busy):
    row = busy.add("The greenhouse thermostat is set to nineteen degrees.")
    pasted = " ".join(busy.texts[number] for number in range(200)) * 5
    assert row in busy.rows(f"{pasted} What is the greenhouse thermostat set to?", limit=100)


def test_nothing_stored(shelf):
    assert shelf.search("anything") == []


@pytest.mark.parametrize("query", ["What happened on 6 May 2023?", "2023-05-06", "May 6th"])
def test_yesterday_is_the_day_before_the_turn(busy, query):
    text = "I adopted a kitten yesterday."
    row = busy.say("Ana", text, "old", at="2023-05-07")
    busy.say("Ana", "I bought a bicycle yesterday.", "older", at="2023-03-02")
    assert busy.rows(query)[0] == row
    assert busy.relevant(query) == {text}


def test_a_relative_date_in_the_query(busy):
    rows = {
        at: busy.say("Ana", "We had pizza for the team lunch.", at, at=at)
        for at in ("2026-05-12", "2026-06-23", "2026-06-30")
    }
    assert busy.rows("what did we eat last week?")[0] == rows["2026-06-23"]
    assert busy.rows("what did we eat in May?")[0] == rows["2026-05-12"]


@pytest.mark.parametrize("length", [6_000, 60_000])
@pytest.mark.parametrize("query", ["where is the spare key?", "I am locked out: any spare keys?"])
def test_an_answer_at_the_end_of_a_long_turn(busy, length, query):
    answer = "The spare key to the front door is under the blue flowerpot."
    text = FILLER * (length // len(FILLER)) + answer
    row = busy.say("Ben", text, "minutes")
    (hit,) = [hit for hit in busy.search(query, limit=3) if hit.row == row]
    assert answer in text[slice(*hit.span)]
    assert hit.span[1] - hit.span[0] < 500


def test_the_named_speaker_comes_first(busy):
    rows = {name: busy.say(name, "I am allergic to cats.", name) for name in ("Ana", "Ben", "Will")}
    for name, row in rows.items():
        assert busy.rows(f"What is {name} allergic to?")[0] == row
    assert "speaker" not in busy.search("who will be allergic to cats?")[0].parts


def test_a_session_that_has_nothing_to_do_with_the_named_speaker_counts_less(shelf):
    answers = {}
    for session, speaker, opening in (
        ("she speaks", "Ana", "Good morning."),
        ("she comes up", "Cleo", "Ana rang this morning."),
        ("strangers", "Cleo", "Good morning."),
    ):
        shelf.say(speaker, opening, session)
        answers[session] = shelf.say("Dara", "The cello is in the attic.", session)
    fact = shelf.add("The cello is in the attic.")
    parts = {hit.row: hit.parts for hit in shelf.search("Where is Ana's cello?")}
    assert [row for row in (*answers.values(), fact) if parts[row].get("speaker", 0) < 0] == [
        answers["strangers"]
    ]
    assert not any("speaker" in hit.parts for hit in shelf.search("Where is the cello?"))


def test_what_is_said_of_a_speaker_by_another(busy):
    row = busy.say("Cleo", "Ben's manager is Dara.", "intro")
    assert busy.rows("Who is Ben's manager?")[0] == row


@pytest.mark.parametrize(
    ("asker", "teller"), [("Ana", "Ben"), ("assistant", "user"), ("user", "assistant")]
)
def test_the_reply_to_a_matching_question(busy, asker, teller):
    busy.say(asker, "Which port does the metrics exporter listen on?", "ops")
    busy.say("Cleo", "Lovely weather today.", "elsewhere")
    reply = busy.say(teller, "It's 9187, unless somebody changed it.", "ops")
    assert reply in busy.rows("metrics exporter port", limit=2)
    assert busy.texts[reply] in busy.relevant("metrics exporter port")


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("We deploy on Thursdays.", "when do we deploy?"),
        ("Ana prefers deploys with a canary.", "How does Ana like to deploy?"),
        ("Deploys need approval from the release manager.", "who approves a deploy?"),
    ],
)
@pytest.mark.parametrize("apart", [True, False])
def test_a_fact_is_not_outranked_by_chatter(busy, new_shelf, fact, query, apart):
    for session in "abc":
        busy.say("Ana", "Are we going to deploy or what?", session)
        busy.say("Ben", "I hate it when we deploy, I always get so nervous.", session)
        busy.say("Ana", "I know, my last deploy was a mess.", session)
        busy.say("Ben", "Let's talk about the deploy later.", session)
    tiny = new_shelf(1)
    row = (tiny if apart else busy).add(fact)
    assert busy.rows(query, others=[tiny])[0] == row


def test_a_tiny_namespace_crowns_nothing(busy, new_shelf):
    tiny = new_shelf(1)
    row = tiny.add("I love hiking.")
    assert row not in busy.rows("who owns the roadmap?", others=[tiny])
    assert tiny.search("who owns the roadmap?")[0].score < busy.search("the roadmap")[0].score / 2


def test_a_memory_without_a_vector_is_not_buried(busy):
    row = busy.say("Ben", "The budget for the offsite is 4,000 euros.", "new", embed=False)
    assert busy.rows("what is the budget for the offsite?")[0] == row
    assert busy.texts[row] in busy.relevant("what is the budget for the offsite?")


def test_by_keyword_only_matches_are_returned(busy):
    busy.say("Ana", "Guess what I got!", "pets")
    row = busy.say("Ben", "A tortoise.", "pets")
    assert busy.rows("tortoises", vector=False) == [row]


def test_parts_explain_the_order(busy):
    hits = busy.search("What did Ben say about the invoice on 12 February 2026?")
    assert {"meaning", "words", "speaker", "date", "session"} <= set(hits[0].parts)
    totals = [round(sum(hit.parts.values()), 1) for hit in hits]
    assert totals == sorted(totals, reverse=True)
    assert hits[0].score > hits[-1].score


def test_of_equal_memories_the_pinned_and_then_the_later_come_first(shelf):
    pinned = shelf.add("Use tabs.", at="2026-01-01", pinned=True)
    later, earlier = (
        shelf.add("Use tabs.", at="2026-03-01"),
        shelf.add("Use tabs.", at="2026-02-01"),
    )
    assert shelf.rows("tabs") == [pinned, later, earlier]


@pytest.mark.parametrize("store", ["shelf", "busy"])
@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["We deploy on Thursdays now."], "when do we deploy?"),
        (["I live in Berlin", "I moved to Lisbon"], "where do I live?"),
        (["I love hiking", "I hate hiking"], "do I like hiking?"),
        (["Staging runs Postgres 16."], "which database does staging use?"),
    ],
)
def test_what_is_relevant(request, store, texts, query):
    shelf = request.getfixturevalue(store)
    for text in (*texts, "The printer on floor two jams."):
        shelf.add(text)
    found = shelf.relevant(query)
    assert found >= set(texts)
    assert "The printer on floor two jams." not in found


@pytest.mark.parametrize("store", ["shelf", "busy"])
@pytest.mark.parametrize(
    "query", ["what is the capital of Peru?", "write a quicksort in Rust", "天气怎么样", "?", ""]
)
def test_what_is_not_relevant(request, store, query):
    shelf = request.getfixturevalue(store)
    for text in ("We deploy on Thursdays now.", "I love hiking", "我们的数据库迁移到了上海机房"):
        shelf.add(text)
    assert shelf.search(query)
    assert shelf.relevant(query) == set()
