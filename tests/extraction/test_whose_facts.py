def test_an_extracted_fact_is_known_to_those_who_heard_it_whoever_it_is_about(
    llm, extracting, target
):
    memory = extracting(target)
    found = [
        {"text": "The biopsy was positive.", "turns": [1]},
        {"text": "Bob drove to the biopsy.", "subject": "bob", "turns": [1]},
    ]
    llm.replies = [{"facts": found, "summary": "They spoke of a biopsy."}]
    said = {"speaker": "ana", "text": "Bob drove me to the biopsy, which was positive."}
    memory.add_turns([said], session="visit")
    memory.extract("visit")
    memory.drain()

    for read in (memory.list, lambda **filters: memory.recall("biopsy", **filters)):
        assert [len(read(known_to=peer)) for peer in ("ana", "bob")] == [4, 0]
    assert memory.profile("bob", observer="bob").text == ""


def test_a_users_facts_are_extracted_from_and_for_that_user_alone(llm, extracting):
    memory = extracting()
    memory.remember("The biopsy lab is closed.", subject="ana")
    memory.for_user("bob").remember("My biopsy was clear.", subject="ana")
    llm.replies = [{"facts": [{"text": "The biopsy was positive.", "turns": [1]}], "summary": ""}]
    ana = memory.for_user("ana")
    ana.add_turns([{"speaker": "ana", "text": "My biopsy was positive."}], session="visit")
    ana.extract("visit")
    ana.drain()

    assert [one.user for one in memory.list(users=True) if "positive" in one.content] == ["ana"] * 2
    assert "closed" not in repr(llm.requests) and "clear." not in repr(llm.requests)


def test_a_view_of_some_sessions_has_their_own_words_and_nothing_that_the_llm_added(
    llm, extracting
):
    memory = extracting()
    found = {"text": "Ana lives in Lisbon, near her clinic.", "subject": "ana", "turns": [1]}
    llm.replies = [{"facts": [found], "summary": "Ana lives near her clinic."}, "Lisbon [1]."]
    memory.add_turns([{"speaker": "ana", "text": "I live in Lisbon."}], session="desk")
    memory.extract("desk")
    memory.drain()

    assert "clinic" in memory.profile("ana").text
    lines = memory.profile("ana", sessions=["desk"]).representation
    assert [line.text for line in lines] == ["I live in Lisbon."]
    memory.ask("Where does Ana live?", sessions=["desk"])
    assert "Lisbon" in repr(llm.requests[-1]) and "clinic" not in repr(llm.requests[-1])
