"""Random trees and operations, against the rules of access as the manual states them.

The model here knows nothing of grants or namespaces' rows: a memory lies at a (scope, lead).
"""

import json
import re
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lorehouse
from tests.team.support import acting, exported

ROLES = {"admin": "rw", "operator": "rw", "read-only": "r", "scribe": "w", "idle": ""}
PREFIXES = {"LOCAL": "workspace", "TEAM": "team", "GLOBAL": "org"}
REFUSALS = (lorehouse.PermissionDeniedError, lorehouse.NotFoundError)


@dataclass(eq=False)
class Node:
    id: str
    parent: "Node | None"
    role: str
    client: object
    has_team: bool = False

    @property
    def root(self):
        return self.parent.root if self.parent else self

    def is_under(self, other):
        return self is other or (self.parent is not None and self.parent.is_under(other))

    def may(self, right):
        return right in ROLES[self.role]

    def is_in(self, scope, lead):
        if scope == "LOCAL":
            return lead is self
        if scope == "TEAM":
            return lead is self or lead is self.parent
        return lead is self.root


@dataclass(eq=False)
class Note:
    id: str
    scope: str
    lead: Node
    author: Node
    words: list
    editors: set = field(default_factory=set)

    @property
    def namespace(self):
        return f"{PREFIXES[self.scope]}:{self.lead.id}"

    def may_be_changed_by(self, node):
        entitled = node in (self.author, self.lead, *self.editors) or node.role == "admin"
        return node.may("w") and node.is_in(self.scope, self.lead) and entitled


@contextmanager
def allowed_if(allowed, refusals=REFUSALS):
    if allowed:
        yield
    else:
        with pytest.raises(refusals):
            yield


class World:
    def __init__(self, owner):
        self.owner, self.nodes, self.removed, self.notes, self.gone = owner, [], [], [], []

    def node(self, number):
        return self.nodes[number % len(self.nodes)]

    def add(self, a, b, c):
        parent = self.node(a) if self.nodes and b % 5 else None
        id = uuid.uuid4().hex
        new = self.owner.add_workspace(id, id=id, parent=parent and parent.id)
        if parent is None:
            self.owner.define_role("scribe", "memory.write", workspace=id)
            self.owner.define_role("idle", [], workspace=id)
        self.nodes.append(Node(id, parent, "operator", acting(self.owner, new.token)))
        (parent or self.nodes[-1]).has_team = True

    def assign(self, a, b, c):
        node = self.node(a)
        node.role = list(ROLES)[b % len(ROLES)]
        self.owner.update_workspace(node.id, role=node.role)

    def move(self, a, b, c):
        node, parent = self.node(a), self.node(b) if c % 4 else None
        with allowed_if(not (parent and parent.is_under(node)), lorehouse.ConflictError):
            self.owner.move_workspace(node.id, parent and parent.id)
            node.parent = parent
            (parent or node).has_team = True

    def remove(self, a, b, c):
        node, by = self.node(a), self.node(b)
        if len(self.nodes) == 1 or any(one.parent is node for one in self.nodes):
            return
        with allowed_if(c % 2 or (by.role == "admin" and by.root is node.root)):
            (self.owner if c % 2 else by.client).remove_workspace(node.id, erase_local=True)
            self.nodes.remove(node)
            self.removed.append(node)
            self.drop([one for one in self.notes if (one.scope, one.lead) == ("LOCAL", node)])

    def write(self, a, b, c):
        node, scope = self.node(a), list(PREFIXES)[b % 3]
        lead = {"LOCAL": node, "TEAM": node.parent or node, "GLOBAL": node.root}[scope]
        self._write(node, scope, lead, scope)

    def write_by_name(self, a, b, c):
        node, scope = self.node(a), list(PREFIXES)[b % 3]
        lead = node if c % 2 else self.node(c // 2)
        self._write(node, scope, lead, f"{PREFIXES[scope]}:{lead.id}")

    def _write(self, node, scope, lead, named):
        exists = scope != "TEAM" or lead.has_team
        allowed = node.is_in(scope, lead) and (scope != "GLOBAL" or lead is node)
        with allowed_if(node.may("w") and exists and allowed):
            words = self.words()
            kept = node.client.remember(words, scope=named)
            self.notes.append(Note(kept.id, scope, lead, node, [words]))

    def edit(self, a, b, c):
        if self.notes:
            node, note, words = self.node(a), self.notes[b % len(self.notes)], self.words()
            with allowed_if(node.may("r") and note.may_be_changed_by(node)):
                node.client.update(note.id, words)
                note.words.append(words)
                note.editors.add(node)

    def forget(self, a, b, c):
        if self.notes:
            node, note = self.node(a), self.notes[b % len(self.notes)]
            with allowed_if(note.may_be_changed_by(node)):
                node.client.forget(note.id)
                self.drop([note])

    def drop(self, notes):
        self.notes = [one for one in self.notes if one not in notes]
        self.gone += notes

    def words(self):
        return json.dumps({"promote_to_skill": True, "title": f"ledger m{uuid.uuid4().hex[:12]}"})

    def check(self):
        for node in self.removed:
            with pytest.raises(lorehouse.AuthenticationError):
                node.client.list()
        for node in self.nodes:
            if node.may("r"):
                self.check_reads(
                    node, [one for one in self.notes if node.is_in(one.scope, one.lead)]
                )
                continue
            for read in ("list", "recall", "context", "export", "status", "activity", "skills"):
                with pytest.raises(lorehouse.PermissionDeniedError):
                    getattr(node.client, read)()
            with pytest.raises(lorehouse.PermissionDeniedError):
                node.client.forget(everything=True, dry_run=True)
        for note in self.notes[:3]:
            readers = {one.id for one in self.owner.readers(note.namespace)}
            inside = [one for one in self.nodes if one.is_in(note.scope, note.lead)]
            assert readers == {one.id for one in inside if one.may("r")}

    def check_reads(self, node, visible):
        client = node.client
        current = {(one.id, one.words[-1], one.scope, one.namespace) for one in visible}
        for hits in (client.list(limit=1000), client.recall("ledger", limit=1000)):
            assert {(h.id, h.content, h.scope, h.namespace) for h in hits} == current
        latest, ever = marks(one.words[-1] for one in visible), marks(one.words for one in visible)
        assert (
            marks(client.context("ledger", max_tokens=10**5, limit=1000, min_relevance=0)) == latest
        )
        assert marks(client.skills()) == latest
        assert marks(exported(client)) == marks(client.activity(limit=1000).items) == ever
        assert client.status().memories == len(visible)
        for scope in PREFIXES:
            assert marks(client.list(scope=scope)) == marks(
                one.words[-1] for one in visible if one.scope == scope
            )
        for note in self.notes + self.gone:
            with allowed_if(note in visible, lorehouse.NotFoundError):
                assert [one.content for one in client.history(note.id)] == note.words
            with allowed_if(note in visible, lorehouse.NotFoundError):
                assert client.get(note.id).content == note.words[-1]
        with allowed_if(node.may("w")):
            preview = client.forget(everything=True, dry_run=True)
            mine = {one.id for one in visible if one.may_be_changed_by(node)}
            assert {one.id for one in preview.matches} == mine
            assert (preview.count, preview.refused) == (len(mine), len(visible) - len(mine))


def marks(found):
    """The marks of the memories whose words are anywhere in it."""
    return set(
        re.findall(r"m[0-9a-f]{12}\b", found if isinstance(found, str) else repr(list(found)))
    )


STEPS = (
    ["write"] * 4 + ["write_by_name", "move"] * 2 + ["add", "assign", "remove", "edit", "forget"]
)
NUMBER = st.integers(0, 59)


def test_every_read_follows_the_rules(boss):
    @settings(max_examples=6)
    @given(
        st.lists(st.tuples(NUMBER, NUMBER, NUMBER), min_size=4, max_size=6),
        st.lists(
            st.lists(
                st.tuples(st.sampled_from(STEPS), NUMBER, NUMBER, NUMBER), min_size=15, max_size=25
            ),
            min_size=2,
            max_size=2,
        ),
    )
    def run(tree, rounds):
        world = World(boss)
        for numbers in tree:
            world.add(*numbers)
        for steps in rounds:
            for name, *numbers in steps:
                getattr(world, name)(*numbers)
            world.check()

    run()
