import pytest

from lorehouse.core.statements import statements_in

EMAIL = "I live in Oslo. I am a surgeon. I love skiing."


def sentences(text):
    return list(dict.fromkeys(one.sentence for one in statements_in(text)))


@pytest.mark.parametrize(
    "text",
    [
        "My name is Ana.",
        "Hi, I'm Ana.",
        "I'm a nurse.",
        "i live in berlin",
        "Actually, I prefer tabs over spaces.",
        "I don't drink coffee anymore.",
        "I'm allergic to peanuts!",
        "My favourite colour is green.",
        "I have two kids.",
        "I use `ruff` and `mypy`.",
        'My favourite book is "Moby Dick".',
        "I use Python 3.12 at work.",
    ],
)
def test_a_statement_about_oneself_is_found(text):
    assert sentences(f"Good morning.\n{text}\nCan you help?") == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Berlin?",
        "I live in Berlin?",
        "If it rains and I work at home, call.",
        "I love that!",
        "I'm a bit lost.",
        "I'm sorry.",
        "I'll run the tests.",
        "I moved to the next file.",
        "My job is failing on the second step.",
        "I turned 15 files into one.",
        "I go by the docs.",
        "Call me Monday.",
        "She lives in Oslo.",
        'He went: "Hi. I\'m vegan."',
        "Bob said he is tired and I work at Initech.",
    ],
)
def test_other_talk_is_not(text):
    assert sentences(text) == []


@pytest.mark.parametrize(
    "text",
    [
        f"From: Bob <bob@example.com>\nSubject: Hello\n\n{EMAIL}",
        f"From: Bob <bob@example.com>\r\nSubject: Hello\r\n\r\n{EMAIL}",
        f"---------- Forwarded message ---------\n{EMAIL}",
        f"On Monday, Bob wrote:\n{EMAIL}",
        f"Bob says: Hello. {EMAIL}",
        f"Here's an email from my colleague. {EMAIL}",
        f"My colleague sent me this. {EMAIL}",
        f"What should I answer?\n\nHi Ana,\n\n{EMAIL}",
        f"Hi Ana,\n\n{EMAIL}\n\nBest,\nBob",
        f"Hi Ana,\n\n{EMAIL}\n\nBob",
        f"Hi team, {EMAIL} Regards, Bob",
        f"{EMAIL}\n\nKind regards\nBob Jones\nSurgeon\n\nHow do I answer?",
        f"{EMAIL}\n\nWhat do you make of this email?",
        f"{EMAIL}\n\nDraft an answer to the message above.",
        f"{EMAIL}\n\nBob sent me this.",
        f"{EMAIL} {'More words here. ' * 400}\n\nCheers,\nBob",
        f"> Hello.\n> {EMAIL}",
        f'He put it so. "Hello. {EMAIL}"',
        f"He put it so. “Hello. {EMAIL}”",
        f"He put it so. 'Hello. I'm a surgeon. {EMAIL}'",
        f"```\n{EMAIL}\n```",
        f"<document>\n{EMAIL}\n</document>",
        f"Translate into French. {EMAIL}",
        f"Have a look:\n{EMAIL}",
    ],
)
def test_what_was_pasted_or_quoted_is_not_the_speakers(text):
    assert sentences(EMAIL) == ["I live in Oslo.", "I am a surgeon.", "I love skiing."]
    assert sentences(text) == []


def test_own_words_around_a_paste_still_count():
    assert sentences(f"I work at Initech. Bob wrote:\n{EMAIL}\nBest,\nBob") == [
        "I work at Initech."
    ]
    assert sentences(f"> {EMAIL}\n\nI live in Berlin.") == ["I live in Berlin."]
    assert sentences("About me:\n- I live in Berlin") == ["- I live in Berlin"]


@pytest.mark.parametrize(
    ("first", "second", "corrects"),
    [
        ("I live in Berlin.", "I don’t live in Berlin anymore.", True),
        ("I live in Berlin.", "I don't live in Paris.", False),
        ("I live in Berlin.", "I live in a small flat.", False),
        ("I live in Berlin.", "I moved to Lisbon last week.", True),
        ("I live in Berlin.", "I've just moved from Berlin to São Paulo.", True),
        ("I live in Berlin.", "I moved to the UK.", True),
        ("I live in Berlin.", "I moved to Smallville, Kansas.", True),
        ("I live in Berlin.", "I moved to a village near Porto.", True),
        ("I live in Berlin.", "I moved to Postgres.", False),
        ("I live in Berlin.", "I moved from MySQL to Postgres.", False),
        ("I live in Berlin.", "I moved to Paris in 2005.", False),
        ("I work at Initech.", "I quit my job.", True),
        ("I work as a nurse.", "I work as fast as I can.", False),
        ("I work at Initech.", "I no longer work at Initech.", True),
        ("I work at Initech.", "I work at night.", False),
        ("My name is Ana.", "Hi, I'm Anna.", True),
        ("My name is Ana.", "I'm Italian.", False),
        ("I drink coffee.", "I don't drink coffee anymore.", True),
        ("I love tea.", "I love jazz.", False),
    ],
)
def test_what_corrects_what(first, second, corrects):
    ((earlier,), (later,)) = statements_in(first), statements_in(second)
    assert (earlier.matter == later.matter) is corrects
