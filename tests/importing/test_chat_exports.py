import io
import json
import zipfile

import pytest

from lorehouse.importing.importer import Importer


def node(parent, role, *parts, at=None, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": at, "content": content} | more
    return {"parent": parent, "message": message}


def chatgpt(id="c1", **more):
    spoken = {"content_type": "audio_transcription", "text": "And in Malmö?"}
    cited = 'Sunny in \ue200entity\ue202["city","Köln",0]\ue201. \ue200cite\ue202turn0search1\ue201'
    hidden = {"is_visually_hidden_from_conversation": True}
    mapping = {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", "Be brief."),
        "hidden": node("system", "user", "Custom instructions", metadata=hidden),
        "asked": node("hidden", "user", "Weather in Köln?", at=1_700_000_010.5),
        "dropped": node("asked", "assistant", "A reply that was made again."),
        "call": node("asked", "assistant", "search(weather)", recipient="web"),
        "result": node("call", "tool", "A page."),
        "thought": node("result", "assistant", "Hmm.", kind="thoughts"),
        "answer": node("thought", "assistant", cited),
        "voice": node("answer", "user", {"asset_pointer": "x"}, spoken, kind="multimodal_text"),
    }
    whole = {"id": id, "create_time": 1_700_000_000, "mapping": mapping, "current_node": "voice"}
    return whole | more


def claude():
    def message(id, parent, sender, text, *blocks):
        fields = {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": text}
        return fields | {"content": list(blocks), "created_at": "2026-03-02T10:00:00.123456Z"}

    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "Sunny."}]
    return {
        "uuid": "c2",
        "chat_messages": [
            message("a", "00000000-0000-4000-8000-000000000000", "human", "Weather in Köln?"),
            message("b", "a", "assistant", "A reply that was made again."),
            message("c", "a", "assistant", "Hmm. Sunny.", *blocks),
        ],
    }


SAID = ["Weather in Köln?", "Sunny in Köln.", "And in Malmö?"]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(
                name, content if isinstance(content, str | bytes) else json.dumps(content)
            )
    return file.getvalue()


def test_chatgpt_keeps_what_was_said_on_the_last_branch(load, stored):
    report = load(json.dumps([chatgpt(), chatgpt("c9", is_do_not_remember=True)]), "any.json")
    assert (report.added, report.repeated, report.failed) == (3, 0, 0)
    assert stored("content") == SAID
    assert stored("speaker", "session") == [("user", "c1"), ("assistant", "c1"), ("user", "c1")]
    assert {at.timestamp() for at in stored("at")} == {1_700_000_010.5}


def test_claude_keeps_text_blocks_on_the_last_branch(load, stored):
    load(json.dumps([{"uuid": "empty", "chat_messages": []}, claude()]), "conversations.json")
    assert stored("speaker", "content") == [("user", "Weather in Köln?"), ("assistant", "Sunny.")]


def test_claude_without_parents_is_in_order(load, stored):
    chat = claude()
    for message in chat["chat_messages"]:
        del message["parent_message_uuid"]
    load(json.dumps([chat]), "conversations.json")
    assert stored("turn_id") == ["a", "b", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("value", [[chatgpt()], chatgpt()], ids=["list", "one"])
def test_a_file_saved_again_reads_the_same(load, stored, encoding, value):
    text = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert load(text.encode(encoding), "conversations.json").failed == 0
    assert stored("content") == SAID


def test_a_zip_of_shards_is_safe_to_repeat(load, memory):
    members = {
        "export/conversations-000.json": [chatgpt()],
        "export/conversations-001.json": [claude()],
        "export/conversations-002.json": [],
        "export/shared_conversations.json": [{"id": "x"}],
        "__MACOSX/export/._conversations-000.json": "\0\5",
    }
    report = load(zipped(members), "export.zip")
    assert (report.added, report.failed) == (5, 0)
    memory.forget(session="c2")
    report = load(zipped(members), "later.zip")
    assert (report.added, report.repeated, report.forgotten) == (0, 3, 2)
    assert load(json.dumps([chatgpt()]), "conversations.json").repeated == 3


def test_a_bad_conversation_costs_no_other(load, stored):
    loop = {"a": node("b", "user", "One."), "b": node("a", "assistant", "Two.")}
    chats = [
        chatgpt("loop", mapping=loop, current_node="b"),
        {"id": "x", "mapping": 3},
        7,
        chatgpt(),
    ]
    report = load(json.dumps(chats), "conversations.json")
    assert [problem.cause[:15] for problem in report.problems] == [
        "conversation 2:",
        "conversation 3:",
    ]
    assert stored("content") == ["One.", "Two.", *SAID]


GOOD = zipped({"conversations.json": [chatgpt()]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: GOOD[:-30], "damaged or cut short"),
        (lambda: GOOD[:60] + bytes(40) + GOOD[100:], "damaged or cut short"),
        (lambda: GOOD[:40] + GOOD[50:], "damaged or cut short"),
        (lambda: zipped({"é": ""}).replace("é".encode(), b"\xff\xff"), "damaged or cut short"),
        (lambda: zipped({"notes.txt": "Hello."}), "holds no conversations.json"),
        (lambda: zipped({"[Content_Types].xml": "<a/>"}), "save it as CSV"),
        (lambda: zipped({"conversations.json": [{"a": 1}]}), "neither"),
        (lambda: zipped({"conversations.json": '[{"mapping": {'}), "not valid JSON"),
        (lambda: zipped({"conversations.json": [chatgpt()]}, zipfile.ZIP_BZIP2), "unusual"),
        (lambda: zipped({"conversations.json": " " * 51_000_000}), "200 times its own size"),
    ],
)
def test_a_bad_zip_is_named(load, content, cause):
    report = load(content(), "export.zip")
    assert report.added == 0
    assert [cause in problem.cause for problem in report.problems] == [True]


def test_other_archives_in_a_folder_are_passed_over(memory, tmp_path):
    folder = tmp_path / "downloads"
    folder.mkdir()
    (folder / "export.zip").write_bytes(GOOD)
    (folder / "letter.docx").write_bytes(zipped({"word/document.xml": "<a/>"}))
    report = Importer(memory).run([folder])
    assert (report.added, report.skipped_files, report.failed) == (3, 1, 0)


def test_the_privacy_portals_nested_zips(load, stored):
    members = {
        "User Online Activity/Conversations__ab-chatgpt-0001.zip": GOOD,
        "User Online Activity/Files__ab-files-0001.zip": b"Never opened.",
    }
    assert not load(zipped(members), "OpenAI-export.zip").failed
    assert stored("content") == SAID
    packed = zipped({"conversations.json": " " * 26_000_000})
    report = load(zipped({"a-chatgpt.zip": packed, "b-chatgpt.zip": packed}), "large.zip")
    assert "200 times its own size" in report.problems[-1].cause


def test_claudes_manifest_says_what_to_download(load):
    file = {"category": "conversations", "filename": "conversations-000.zip"}
    manifest = json.dumps({"data_files": [file | {"export_url": "https://a.example/key"}]})
    (problem,) = load(manifest, "manifest-1.json").problems
    assert "conversations-000.zip" in problem.cause and "a.example" not in problem.cause
    load(zipped({"conversations.json": [claude()]}), "conversations-000.zip")
    feedback = [{"user_id": "user-1", "rating": "thumbsUp", "content": "{}"}]
    assert load(json.dumps(feedback), "message_feedback.json").added == 0
    assert not load.folder().failed


def test_chatgpts_saved_memories_are_facts_unless_their_prompt_was_forgotten(load, memory):
    load(json.dumps([chatgpt()]), "conversations.json")
    memory.forget(phrase="Malmö")
    chat = chatgpt()
    for parent, text in (("asked", "Lives in Köln."), ("voice", "Visits Malmö.")):
        chat["mapping"][text] = node(parent, "assistant", text, recipient="bio")
    load(json.dumps([chat]), "conversations.json")
    facts = [(one.content, one.subject, one.session) for one in memory.list(kind="fact")]
    assert facts == [("Lives in Köln.", "user", "c1")]


def test_what_chatgpt_has_since_deleted_is_retired(load, memory):
    def chat(id, *messages):
        at = 1_700_000_000 + int(id)
        nodes = [node(None, "assistant", text, at=at, recipient="bio") for text in messages]
        return {"id": id, "mapping": dict(enumerate(nodes))}

    def facts(*chats):
        files = {f"conversations-00{n}.json": json.dumps([one]) for n, one in enumerate(chats)}
        assert not load(zipped(files), "export.zip").failed
        return sorted(one.content for one in memory.list(kind="fact"))

    saved = ["User has a cat.", "User is shopping for a new oven.", "User lives in Köln."]
    assert facts(first := chat("1", *saved)) == saved
    request = chat("3", "Forget that the user is shopping for an oven.", "Forget life in Porto.")
    assert facts(request, first) == saved[::2]
    held = {"model_set_context": "1. [2023-11-14]. Lives in Köln.\n\n2. Shops for a new oven."}
    shown = {
        "id": "2",
        "create_time": 1_700_000_002,
        "mapping": {"m": {"message": {"content": held}}},
    }
    assert facts(first, shown, request, chat("4", saved[0])) == saved[::2]
    assert [one.session for one in memory.list(kind="fact") if "cat" in one.content] == ["4"]


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ("Forget the user's name.", [1, 2]),
        ("Forget everything about the user's dog.", [0, 2]),
        ("1. [2023-11-14]. Keeps bees.\n\n2. [2023-11-14]. Works nights as a nurse.", [2]),
    ],
)
def test_only_what_chatgpt_deleted_is_left_out_and_it_is_counted(load, memory, later, kept):
    saved = ["User's name is Ana.", "User's dog is named Rex.", "Keeps bees. Is a nurse, at night."]
    nodes = [node(None, "assistant", text, at=1_700_000_000, recipient="bio") for text in saved]
    nodes.append(node(None, "assistant", later, at=1_700_000_009, recipient="bio"))
    if later[0].isdigit():
        nodes[-1]["message"]["content"] = {"model_set_context": later}
    report = load(json.dumps([{"id": "c", "mapping": dict(enumerate(nodes))}]), "chats.json")
    assert {one.content for one in memory.list()} == {saved[n] for n in kept}
    assert report.left_out == 3 - len(kept)


def test_an_export_that_was_packed_again(load):
    assert load(zipped({"8f2a-2026-03-02.zip": GOOD}), "Archive.zip").added == 3


def test_claudes_inline_thinking_and_markup_are_dropped(load, stored):
    text = 'Here.\n<antThinking>Hm</antThinking>\n<antArtifact title="P">\nA poem.\n</antArtifact>'
    said = [{"uuid": who, "sender": who, "text": text} for who in ("human", "assistant")]
    load(json.dumps([{"uuid": "c", "chat_messages": said}]), "conversations.json")
    assert stored("content") == [text, "Here.\nA poem."]


def test_the_members_of_a_claude_team_stay_apart(load):
    chats = [claude() | {"account": {"uuid": name}} for name in ("ana", "bo")]
    assert load(json.dumps(chats[:1]), "conversations.json", dry_run=True).users == {}
    assert load(json.dumps(chats), "conversations.json").users == {"ana": 2, "bo": 2}


def test_claudes_memory_is_stored_and_a_later_export_replaces_it(load, stored):
    def remembered(city, account="ana"):
        file = {"path": "/people/bo.md", "content": "---\nname: bo\n---\n- Plays chess"}
        return {
            "conversations_memory": f"**Personal context**\n\nAna lives in {city}.",
            "project_memories": {"p1": "The shed faces east.", "p2": " "},
            "memory_files": [file],
            "account_uuid": account,
        }

    first = load(zipped({"conversations.json": [], "memories.json": [remembered("Rome")]}), "a.zip")
    later = load(zipped({"memories/ana.json": remembered("Oslo")}), "memories-000.zip")
    assert (first.added, later.updated, later.repeated, later.failed) == (3, 1, 2, 0)
    assert set(stored("subject", "content")) == {
        ("user", "Personal context: Ana lives in Oslo."),
        (None, "The shed faces east."),
        (None, "# people/bo\nPlays chess"),
    }
    team = [remembered("Rome", name) for name in ("cy", "di")]
    apart = {f"memories/{one['account_uuid']}.json": one for one in team}
    for members in (apart, {"memories.json": team}):
        assert load(zipped(members), "team.zip", dry_run=True).users == {"cy": 3, "di": 3}
