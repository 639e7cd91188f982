"""mem0's export, MCP's memory graph, and the `user_id` of any format."""

import json

import pytest

from lorehouse.importing.importer import Importer

AT = "2026-03-02T02:00:00.123-08:00"
MEM0 = [
    {"id": "1", "memory": "Likes tea", "user_id": "ana", "created_at": AT, "updated_at": None},
    {"id": "2", "memory": "Likes tea", "user_id": 7, "categories": ["food"], "metadata": None},
    {"id": "3", "memory": "Is brief", "agent_id": "chef", "metadata": {"a": 1}},
]
GRAPH = [
    {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Likes tea", ""]},
    {"type": "entity", "name": "Acme", "entityType": "company", "observations": []},
    {"type": "relation", "from": "Ana", "to": "Acme", "relationType": "works_at"},
]


def lines(records):
    return "\n".join(map(json.dumps, records))


def texts(memory):
    return [hit.content for hit in memory.list(order="oldest")]


def test_mem0_in_any_form_is_stored_once_for_each_user(load, memory):
    forms = [json.dumps({"results": MEM0}), json.dumps({"count": 3, "results": MEM0}, indent=1)]
    forms += [json.dumps(MEM0), lines(MEM0)]
    reports = [load(form, f"{n}.json") for n, form in enumerate(forms)]
    assert [(one.added, one.failed) for one in reports] == [(3, 0), *[(0, 0)] * 3]
    assert reports[0].users == {"ana": 1, "7": 1}
    (ana,), (seven,), (own,) = (one.list() for one in (*map(memory.for_user, ["ana", "7"]), memory))
    assert (ana.kind, ana.content, ana.at.hour, seven.tags) == ("fact", "Likes tea", 10, ["food"])
    assert own.metadata == {"a": 1, "agent_id": "chef", "mem0_id": "3"}
    memory.for_user("ana").forget(ana.id)
    memory.forget_user("7")
    assert load(forms[0], "later.json").forgotten == 2


def test_a_later_mem0_export_updates_and_retires(load, memory):
    def export(day, *texts, **holder):
        rows = [
            {"id": n, "memory": text, "user_id": "ana", "updated_at": f"2026-03-0{day}"}
            for n, text in enumerate(texts, 1)
            if text
        ]
        report = load(json.dumps({"results": rows} | holder), f"{day}.json")
        return report.added, report.updated, report.retired

    assert export(1, "Lives in Berlin", "Smokes", "Likes tea") == (3, 0, 0)
    assert export(2, "Moved to Porto", "Smokes", next="?page=2") == (0, 1, 0)
    assert export(3, None, None, None, "Is from another mem0") == (1, 0, 0)
    assert export(4, "Moved to Porto", None, "Likes tea") == (0, 0, 1)
    assert export(1, "Lives in Berlin", "Smokes", "Likes tea") == (0, 0, 0)
    kept = ["Is from another mem0", "Likes tea", "Moved to Porto"]
    assert sorted(texts(memory.for_user("ana"))) == kept


def test_an_older_or_a_repeated_mem0_export_undoes_nothing(load, memory):
    def export(**days):
        rows = [
            {"id": name, "memory": name, "user_id": "ana", "created_at": f"2026-03-0{day}"}
            for name, day in days.items()
        ]
        load(json.dumps(rows), "mem0.json")
        return " ".join(sorted(texts(memory.for_user("ana"))))

    export(tea=1, pipe=2)
    assert export(tea=1, bike=3) == "bike tea"
    assert export(tea=1, pipe=2) == "bike tea"
    # Two parts of one list, each imported twice.
    assert export(cat=4, dog=5) == "bike cat dog tea"
    assert export(tea=1, bike=3) == export(cat=4, dog=5) == "bike cat dog tea"
    assert export(dog=5, tea=1, bike=3) == "bike dog tea"


@pytest.mark.parametrize("kept", [1, 2])
def test_an_excerpt_of_a_memory_graph_neither_retires_nor_doubles(load, memory, kept):
    load(lines(GRAPH), "memory.json")
    for _ in range(2):
        assert load(lines(GRAPH[:kept]), "backup.json").repeated == kept
    assert len(texts(memory)) == 3
    assert load(lines(GRAPH[:kept]), "memory.json").retired == 3 - kept


def test_a_later_memory_graph_replaces_its_own_facts_and_no_other_graphs(load, memory):
    load(lines(GRAPH), "memory.json")
    load(lines([GRAPH[1] | {"name": "Zed"}]), "other/memory.json")
    load(lines([GRAPH[0] | {"observations": ["Hates tea"]}]), "memory.json")
    assert sorted(texts(memory)) == ["Ana (person): Hates tea", "Zed (company)"]


def test_a_constraint_from_mem0_is_told_unasked(load, memory):
    load(lines([{"memory": "Is vegetarian", "user_id": "ana"}]))
    memory.drain()
    assert "vegetarian" in memory.for_user("ana").context("Suggest something for dinner tonight.")


def test_mem0s_relations_go_to_a_user_only_if_that_is_certain(load, memory):
    relations = [{"source": "ana", "relationship": "lives_in", "target": "porto"}]
    report = load(json.dumps({"results": MEM0, "relations": relations}), "all.json")
    assert "names no user_id" in report.problems[0].cause
    load(json.dumps({"results": MEM0[:1], "relations": relations}), "ana.json")
    assert texts(memory.for_user("ana")) == ["Likes tea", "ana lives in porto"]


def test_a_memory_graph_gives_a_fact_for_each_observation_and_relation(load, stored):
    assert not load(lines(GRAPH), "memory.json").failed
    assert load(json.dumps({"entities": GRAPH[:2], "relations": GRAPH[2:]}), "b.json").repeated == 3
    assert stored("subject", "content") == [
        ("Ana", "Ana (person): Likes tea"),
        (None, "Acme (company)"),
        ("Ana", "Ana works at Acme"),
    ]


ROWS = [{"userId": user, "role": "user", "text": "Yes."} for user in ("ana", "bo", "ana", None)]
WITH_USERS = {
    "a.jsonl": lines(ROWS),
    "b.json": json.dumps([{"messages": [{"text": "Yes."}], "user_id": r["userId"]} for r in ROWS]),
    "c.jsonl": lines({"text": "Yes.", "metadata": {"user_id": r["userId"]}} for r in ROWS),
    "d.csv": "User ID,role,text\nana,user,Yes.\nbo,user,Yes.\nana,user,Yes.\n,user,Yes.",
}


@pytest.mark.parametrize("name", WITH_USERS)
def test_no_user_id_is_dropped(load, memory, name):
    assert load(WITH_USERS[name], name, dry_run=True).users == {"ana": 2, "bo": 1}
    assert not memory.users()
    assert [load(WITH_USERS[name], name).added for _ in range(2)] == [4, 0]
    assert [len(one.list()) for one in (*map(memory.for_user, ["ana", "bo"]), memory)] == [2, 1, 1]


def test_a_users_row_goes_to_no_other_user_and_no_shared_scope(load, memory, tmp_path):
    assert load(lines(ROWS), scope="TEAM").failed == 3
    report = Importer(memory.for_user("ana")).run([tmp_path / "in"])
    assert (report.added, [one.line for one in report.problems]) == (3, [2])
    assert not memory.for_user("bo").list(scope="LOCAL")


def test_a_note_may_name_its_user(load, memory):
    load("---\nuser_id: ana\n---\nLikes tea.", "a.md")
    assert (texts(memory), texts(memory.for_user("ana"))) == ([], ["# a\nLikes tea."])


def test_openmemorys_backup_leaves_out_what_was_deleted(load, memory):
    rows = [("Likes tea", "active"), ("Smokes", "deleted")]
    backup = {"user": {"id": "row-1", "user_id": "ana"}, "apps": []}
    backup["memories"] = [{"user_id": "row-1", "content": text, "state": s} for text, s in rows]
    report = load(json.dumps(backup, indent=2), "memories.json")
    assert (report.left_out, texts(memory.for_user("ana"))) == (1, ["Likes tea"])


def test_the_memory_servers_default_user_is_our_user(load, memory):
    load(lines([GRAPH[0] | {"name": "default_user", "observations": ["Is vegetarian"]}]))
    memory.drain()
    assert [one.subject for one in memory.list()] == ["user"]
    assert "vegetarian" in memory.context("Suggest something for dinner tonight.")
