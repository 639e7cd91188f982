"""Nothing leaks, nothing is lost, and what is forgotten is gone: in any order of calls.

Each write carries words that no other has. After each step the store must agree with `model.py`.
"""

import os
import re
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run

import lorehouse
from lorehouse.client import Client
from lorehouse.client.embedded import Embedded
from lorehouse.core.access import Credentials
from tests.promises.model import (
    ADMIN,
    CALLERS,
    PARENTS,
    PEOPLE,
    USERS,
    Model,
    Planted,
    holds,
    reads,
    writable,
)
from tests.support.server import serving
from tests.team.support import exported

CLINICS = {"clinic-a": "", "clinic-b": "/clinic-b"}
WITH_HONCHO = ("north", "south")
workspaces, people = st.sampled_from(CALLERS), st.sampled_from(PEOPLE)
anyone = st.none() | people
places = st.sampled_from([(one, namespace) for one in CALLERS for namespace in writable(one)])
picks = st.integers(0, 999)
has_memories = precondition(lambda self: self.model.at("memory"))


def words_in(*shown):
    return set(re.findall("zq[a-j]{3}qz", repr(shown)))


def newest(planted):
    current = [one for one in planted if one.is_current]
    return {word for one in current for word in (one.words[-1], *one.labels)}


def pick(choices, number):
    return choices[number % len(choices)]


def sentence(word):
    """The profile and the briefing take such a sentence up, so it has copies to erase."""
    return f"I love {word}. Always bring {word} to the meeting."


class Store(RuleBasedStateMachine):
    def __init__(self, home):
        super().__init__()
        self.home, self.model, self.exports, self.steps = home, Model(), [], 0
        os.environ["LOREHOUSE_HOME"] = str(home)
        self.open(self.add_workspaces)
        for name in WITH_HONCHO:
            for clinic in CLINICS:
                self.honcho(name, "", id=clinic)
        for name in PARENTS:
            self.clients[name].buffer_define({"id": "chat"})

    def add_workspaces(self, owner):
        for name, parent in PARENTS.items():
            role = "admin" if name == ADMIN else "operator"
            owner.add_workspace(name, id=name, parent=parent, role=role)

    def open(self, fill):
        self.stack = ExitStack()
        server = self.stack.enter_context(serving(self.home / "store.db", worker=False))
        self.owner, self.http = server.owner, self.stack.enter_context(server.http(""))
        fill(self.owner)
        self.tokens = {name: self.owner.issue_token(name).token for name in PARENTS}
        self.clients = {
            name: Client(Embedded(server.core, Credentials(token=token), shared=True))
            for name, token in self.tokens.items()
        }
        self.clients |= {name: self.clients["north"].for_user(id) for name, id in USERS.items()}
        self.talks = {}

    def teardown(self):
        self.stack.close()

    def honcho(self, workspace, path, **body):
        headers = {"Authorization": f"Bearer {self.tokens[workspace]}"}
        answer = self.http.post(f"/v3/workspaces{path}", json=body, headers=headers)
        return answer.raise_for_status().json()

    def conversations(self, workspace):
        if workspace not in self.talks:
            options = {"writeFrequency": "session", "sessionStrategy": "global"}
            talks = lorehouse.Conversations(self.clients[workspace], options)
            self.talks[workspace] = self.stack.enter_context(talks)
        return self.talks[workspace]

    def plant(self, author, namespace=None, **fields):
        one = Planted([self.model.word()], author, namespace or f"workspace:{author}", **fields)
        self.model.kept.append(one)
        return one, sentence(one.words[0])

    def id_of(self, one):
        listed = self.clients[one.author].list(scope=one.namespace, session=one.session, limit=1000)
        one.id = one.id or next(hit.id for hit in listed if one.words[-1] in hit.content)
        return one.id

    # Writes

    @initialize(workspace=st.sampled_from(WITH_HONCHO), order=st.permutations(PEOPLE))
    def write_one_of_each(self, workspace, order):
        """Hypothesis leaves rules out of each run, and those that remain need something to do."""
        (peer, other, _), own = order, (workspace, f"workspace:{workspace}")
        self.remember(own, peer)
        self.add_turns((workspace, "team:acme"), peer, None)
        self.add_turns(own, peer, other)
        self.add_notes(own, None)
        self.observe(own, other, peer)
        self.add_rule(own, other)
        self.add_rule(own, peer)
        self.set_card(workspace, peer)
        self.clone_session(2)
        for number, how in enumerate(("correct", "correct", "edit", "derive", "derive")):
            self.build_on(number, how)
        self.honcho_message(workspace, "clinic-b", other)
        self.append(workspace, other, is_flushed=False)
        self.keep_items(workspace)
        self.read_in_every_way(workspace, peer)
        self.converse(workspace, peer, is_sent=False)
        self.post_and_beat(workspace)
        for user in USERS:
            self.add_turns((user, f"workspace:{user}"), peer, None)
            self.append(user, other, is_flushed=False)
        self.converse(user, peer, is_sent=False)

    @rule(place=places, subject=anyone)
    def remember(self, place, subject):
        tag, detail = self.model.word(), self.model.word()
        one, text = self.plant(*place, subject=subject, labels=[tag, detail])
        self.clients[one.author].remember(
            text, scope=one.namespace, subject=subject, tags=[tag], metadata={"a": [detail]}
        )

    @rule(place=places, peer=people, other=anyone)
    def add_turns(self, place, peer, other):
        speakers = (peer, other or "assistant")
        session, turns = "-and-".join(sorted(speakers)), []
        for speaker in speakers:
            _, text = self.plant(*place, kind="turn", speaker=speaker, session=session)
            turns.append({"speaker": speaker, "text": text})
        self.clients[place[0]].add_turns(turns, session=session, scope=place[1])

    @rule(place=places, subject=anyone)
    def add_notes(self, place, subject):
        _, text = self.plant(*place, subject=subject, session="handbook")
        note = {"text": text, "subject": subject, "session": "handbook"}
        self.clients[place[0]].add_notes([note], scope=place[1])

    @rule(place=places)
    def add_document(self, place):
        _, text = self.plant(*place, session="handbook")
        name = {"session": "handbook", "source": "notes/a.md", "scope": place[1]}
        self.clients[place[0]].add_document([{"text": text}], partial=True, **name)

    @rule(place=places, peer=people, observer=anyone)
    def observe(self, place, peer, observer):
        _, text = self.plant(*place, subject=peer, speaker=observer)
        self.clients[place[0]].observe(peer, text, observer=observer, scope=place[1])

    @rule(place=places, subject=anyone)
    def add_rule(self, place, subject):
        one, _ = self.plant(*place, subject=subject, is_rule=True)
        self.clients[place[0]].add_rule(f"Sign as {one.words[0]}.", scope=place[1], subject=subject)

    @rule(workspace=workspaces, peer=people)
    def set_card(self, workspace, peer):
        one, text = self.plant(workspace, subject=peer, key="card")
        for old in self.model.kept[:-1]:
            if old.is_current and (old.author, old.subject, old.key) == (workspace, peer, "card"):
                self.id_of(old)
                old.is_current, one.replaces = False, old
        self.clients[workspace].set_card(peer, [text])

    @rule(workspace=workspaces, peer=people, is_sent=st.booleans())
    def converse(self, workspace, peer, is_sent):
        said = {"place": "spool", "kind": "turn", "subject": peer, "session": f"{peer}-global"}
        _, prompt = self.plant(workspace, speaker=peer, **said)
        _, reply = self.plant(workspace, speaker="assistant", **said)
        self.conversations(workspace).start(peer=peer).save(prompt, reply)
        if is_sent:
            self.send(workspace)

    def send(self, workspace):
        self.conversations(workspace).flush_all()
        for one in self.model.at("spool"):
            one.place = "memory" if one.author == workspace else "spool"

    @rule(workspace=workspaces, peer=people, is_flushed=st.booleans())
    def append(self, workspace, peer, is_flushed):
        session, detail = f"buffer:chat:{peer}", self.model.word()
        said = {"kind": "turn", "speaker": f"user@chat:{peer}", "session": session}
        _, text = self.plant(workspace, place="window", labels=[detail], **said)
        client = self.clients[workspace]
        client.buffer_append("chat", peer, {"content": text, "metadata": {"a": detail}})
        if is_flushed:
            client.buffer_flush("chat", peer, keep=0)
            for one in self.model.at("window"):
                if (one.author, one.session) == (workspace, session):
                    one.place = "memory"

    @rule(workspace=workspaces)
    def keep_items(self, workspace):
        client, key = self.clients[workspace], self.model.word()
        _, text = self.plant(workspace, place="item", labels=[key])
        client.put_items("app", [{"path": ["notes"], "key": key, "value": {"text": text}}])
        _, output = self.plant(workspace, place="item", session="tools")
        client.append_items("app", "tools", [{"value": {"output": output}}])

    @rule(workspace=st.sampled_from(list(PARENTS)))
    def post_and_beat(self, workspace):
        client = self.clients[workspace]
        client.log_activity("agent_log", summary=self.plant(workspace, place="post")[1])
        if not any(one.author == workspace for one in self.model.at("heartbeat")):
            client.heartbeat(current_task=self.plant(workspace, place="heartbeat")[1])

    @rule(
        workspace=st.sampled_from(WITH_HONCHO), clinic=st.sampled_from(list(CLINICS)), peer=people
    )
    def honcho_message(self, workspace, clinic, peer):
        namespace, detail = f"workspace:{workspace}{CLINICS[clinic]}", self.model.word()
        said = {"kind": "turn", "speaker": peer, "session": f"visit-{peer}", "labels": [detail]}
        _, text = self.plant(workspace, namespace, **said)
        message = {"peer_id": peer, "content": text, "metadata": {"a": detail}}
        self.honcho(workspace, f"/{clinic}/sessions/visit-{peer}/messages", messages=[message])

    @has_memories
    @rule(number=picks, how=st.sampled_from(["edit", "correct", "derive"]))
    def build_on(self, number, how):
        old = pick(self.model.at("memory"), number)
        if not old.is_current:
            return
        client, id, word = self.clients[old.author], self.id_of(old), self.model.word()
        if how == "edit":
            self.model.edit(old, word)
            client.update(id, sentence(word))
        elif how == "correct":
            for copy in self.model.at("memory"):
                if copy.is_copy and copy.is_current:
                    self.id_of(copy)
            self.model.correct(old, word)
            client.remember(sentence(word), supersedes=id)
        else:
            self.model.kept.append(Planted([word], old.author, old.namespace, source=old))
            client.remember(sentence(word), scope=old.namespace, derived_from=[id])

    @precondition(lambda self: any(one.kind == "turn" for one in self.model.at("memory")))
    @rule(number=picks)
    def clone_session(self, number):
        turns = [one for one in self.model.at("memory") if one.kind == "turn" and one.is_current]
        aim, name = pick(turns, number), f"clone-{len(self.model.planted)}-{self.steps}"
        self.clients[aim.author].clone_session(aim.session, name=name, scope=aim.namespace)
        own = {"author": aim.author, "session": name, "id": None, "replaces": None}
        self.model.kept += [
            replace(one, words=one.words[-1:], source=one, is_copy=True, **own)
            for one in turns
            if (one.namespace, one.session) == (aim.namespace, aim.session)
        ]

    # Exports

    @rule()
    def export(self):
        self.exports.append(exported(self.owner, all=True))

    @precondition(lambda self: self.exports)
    @rule(number=picks)
    def import_an_earlier_export(self, number):
        self.owner.restore(pick(self.exports, number), all=True)

    @precondition(lambda self: self.steps % 2 and self.model.at("memory"))  # It is slow.
    @rule()
    def move_to_a_new_store(self):
        for workspace in list(self.talks):
            self.send(workspace)
        self.export()
        self.stack.close()
        for path in self.home.glob("store.db*"):
            path.unlink()
        self.open(lambda owner: owner.restore(self.exports[-1], all=True))
        self.model.kept = self.model.at("memory", "window", "item")

    # Forgets. Each is asked by one who reads the thing, or by anyone.

    def forgot(self, workspace, chosen, result, **how):
        assert not result.erasure_pending
        self.model.forget(workspace, [one for one in chosen if reads(workspace, one)], **how)

    @has_memories
    @rule(number=picks, asker=st.none() | workspaces)
    def forget_id(self, number, asker):
        one = pick(self.model.at("memory"), number)
        asker, id = asker or one.author, self.id_of(one)
        with suppress(lorehouse.NotFoundError, lorehouse.PermissionDeniedError):
            self.clients[asker].forget(id)
        self.model.forget(asker, [one] if reads(asker, one) else [])

    @precondition(lambda self: self.model.kept)
    @rule(number=picks, asker=st.none() | workspaces)
    def forget_phrase(self, number, asker):
        word = pick(sorted(self.model.words()), number)
        chosen = [one for one in self.model.kept if word in one.every_word]
        asker = asker or chosen[0].author
        self.forgot(asker, chosen, self.clients[asker].forget(phrase=word.upper()))

    @precondition(lambda self: any(one.session for one in self.model.kept))
    @rule(number=picks, asker=st.none() | workspaces)
    def forget_session(self, number, asker):
        aim = pick([one for one in self.model.kept if one.session], number)
        asker = asker or aim.author
        chosen = [one for one in self.model.kept if one.session == aim.session]
        self.forgot(
            asker, chosen, self.clients[asker].forget(session=aim.session), spare_copies=True
        )

    @has_memories
    @rule(asker=workspaces, peer=people)
    def forget_peer(self, asker, peer):
        chosen = self.model.of_peer(peer)
        managed = [one for one in chosen if asker == ADMIN and one.author not in USERS]
        with suppress(lorehouse.NotFoundError):
            assert not self.clients[asker].forget_peer(peer).erasure_pending
        self.model.forget(asker, [one for one in chosen if one in managed or reads(asker, one)])

    @precondition(lambda self: len(self.model.kept) > 8)
    @rule(asker=workspaces)
    def forget_everything(self, asker):
        assert not self.clients[asker].forget(everything=True).erasure_pending
        self.model.forget(asker, [one for one in self.model.kept if holds(asker, one)])

    @rule(user=st.sampled_from(list(USERS)))
    def forget_user(self, user):
        assert not self.clients["north"].forget_user(USERS[user]).erasure_pending
        self.model.forget(user, [one for one in self.model.kept if holds(user, one)])
        assert USERS[user] not in [one.id for one in self.clients["north"].users()]

    # Reads

    @invariant()
    def each_reads_exactly_its_own(self):
        """To ask everyone in every way after each step would take minutes, so they take turns."""
        self.steps += 1
        name, peer = pick(CALLERS, self.steps), pick(PEOPLE, self.steps)
        listed = partial(self.clients[name].list, limit=1000)
        assert words_in(listed()) == newest(self.model.visible(name)), name
        assert words_in(listed(known_to=peer)) == newest(self.model.visible(name, peer)), peer
        if self.steps % 13 == 0 and self.model.kept:
            self.read_in_every_way(name, peer)

    @invariant()
    def the_home_holds_what_is_kept_and_no_byte_of_the_rest(self):
        files = [path.read_bytes() for path in self.home.rglob("*") if path.is_file()]
        held = set(re.findall(b"zq[a-j]{3}qz", b"\0".join(files).lower()))
        assert {word.decode() for word in held} == self.model.words()
        listed = {one.id for one in self.clients["north"].users()}
        assert {id for id in USERS.values() if any(id.encode() in one for one in files)} == listed
        stored = self.model.at("memory", "window", "item")
        assert {USERS[one.author] for one in stored if one.author in USERS} <= listed

    def read_in_every_way(self, name, peer):
        model, client = self.model, self.clients[name]
        self.send(name)
        visible = model.visible(name)
        own = [one for one in model.kept if one.author == name]
        windows = [one for one in own if one.place == "window"]
        posts = [one for one in own if one.place == "post"]
        beats = [
            one
            for one in model.at("heartbeat")
            if one.author == name or (name == ADMIN and one.author != "rival")
        ]
        held = [one for one in model.at("memory", "window", "item") if holds(name, one)]
        assert words_in(exported(client)) == model.words(held)
        assert words_in([client.buffer_read("chat", peer) for peer in PEOPLE]) == newest(windows)
        items = [one for one in own if one.place == "item"]
        assert words_in(client.find_items("app", [])) == model.words(items)
        assert name in USERS or words_in(client.heartbeats()) == model.words(beats)
        assert model.words(posts) <= words_in(client.activity()) <= model.words(posts + visible)
        query = "love sign"
        assert words_in(client.recall(query, limit=1000)) == newest(visible)
        known = newest(model.visible(name, peer))
        assert words_in(client.recall(query, known_to=peer, limit=1000)) == known, peer
        told = self.conversations(name).start(peer=peer).before_turn("What do I love?")
        assert words_in(told, client.profile(peer, observer=peer)) <= known, peer
        for asker in (None, peer):
            allowed = model.visible(name, asker)
            rules = {one.words[-1] for one in allowed if one.is_rule and one.is_current}
            stated = client.statements(history=True, known_to=asker, limit=1000)
            assert rules <= words_in(stated) <= newest(allowed), asker
            opening = client.opening_context(known_to=asker, max_tokens=2000)
            unasked = client.prompt_context("What do I love?", known_to=asker, min_confidence=0)
            explained = client.explain("What do I love?", via="hook", known_to=asker)
            assert words_in(opening, unasked, explained) <= newest(allowed), asker
            holding = rules & words_in([one.text for one in stated if not one.outdated])
            # Another workspace's rule about a person binds only that workspace.
            holding -= model.words([one for one in allowed if one.subject and one.author != name])
            assert asker is None or holding <= words_in(opening), asker
        for clinic, suffix in CLINICS.items() if name in WITH_HONCHO else ():
            here = [one for one in visible if one.namespace == f"workspace:{name}{suffix}"]
            found = self.honcho(name, f"/{clinic}/search", query=query, limit=100)
            assert words_in(found) == newest(one for one in here if one.kind == "turn"), clinic


@pytest.mark.filterwarnings("ignore::lorehouse.LorehouseWarning")
def test_each_word_is_read_by_whom_it_should_be_until_it_is_forgotten(tmp_path_factory):
    # Shrinking would take many minutes, and the steps that it prints are few enough to read.
    chosen = settings(max_examples=5, stateful_step_count=40, phases=[Phase.generate])
    run(lambda: Store(tmp_path_factory.mktemp("home")), settings=chosen)
