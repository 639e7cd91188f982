from lorehouse.people.memory_files import entries


def test_a_no_break_space_after_a_mark_is_a_space():
    text = "#\xa0Style\n- Short\n-\xa0Plain\n"
    assert list(entries("MEMORY.md", text)) == [(2, "Style: Short"), (3, "Style: Plain")]
