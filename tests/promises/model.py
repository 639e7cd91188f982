"""Who may read each planted word, and what a forget takes: the docs' rules, with no store."""

from dataclasses import dataclass, field, replace

from lorehouse.records.users import caller_id, is_user, workspace_of

PARENTS = {"acme": None, "north": "acme", "south": "acme", "intern": "north", "rival": None}
ADMIN = "acme"
PEOPLE = ("ana", "bo", "cy")
# End users of one workspace, by the ids that they call under. They act wherever a workspace does.
USERS = {caller_id("north", id): id for id in ("xjuserjx", "xjUSERjx/2")}
CALLERS = [*PARENTS, *USERS]


@dataclass(eq=False)
class Planted:
    """One memory with its edits, or one message, post or heartbeat."""

    words: list[str]
    """One for each revision of its text."""
    author: str
    namespace: str
    place: str = "memory"
    """Or item, window, spool, post or heartbeat."""
    kind: str = "fact"
    speaker: str | None = None
    subject: str | None = None
    session: str | None = None
    key: str | None = None
    labels: list[str] = field(default_factory=list)
    """The words in its tags and metadata."""
    id: str | None = None
    replaces: "Planted | None" = None
    source: "Planted | None" = None
    is_current: bool = True
    is_rule: bool = False
    is_copy: bool = False

    @property
    def every_word(self):
        return {*self.words, *self.labels}


def root_of(workspace):
    workspace = workspace_of(workspace)
    return root_of(PARENTS[workspace]) if PARENTS[workspace] else workspace


def lead_of(namespace):
    lead = namespace.partition(":")[2]
    return lead if is_user(lead) else lead.partition("/")[0]


def writable(workspace):
    if is_user(workspace):
        return [f"workspace:{workspace}"]
    teams = {f"team:{PARENTS[workspace] or workspace}"}
    teams |= {f"team:{workspace}"} if workspace in PARENTS.values() else set()
    return [f"workspace:{workspace}", *sorted(teams)] + [f"org:{workspace}"] * (
        PARENTS[workspace] is None
    )


def reads(workspace, one):
    if one.namespace.startswith("workspace:"):
        return lead_of(one.namespace) == workspace
    return one.namespace in [*writable(workspace_of(workspace)), f"org:{root_of(workspace)}"]


def holds(workspace, one):
    """What its export has, and what it takes in forgetting everything."""
    if is_user(workspace):
        return lead_of(one.namespace) == workspace
    return reads(workspace, one) or (is_user(one.author) and workspace_of(one.author) == workspace)


def may_change(workspace, one):
    is_admin = workspace == ADMIN == root_of(lead_of(one.namespace))
    return is_admin or workspace in (one.author, workspace_of(lead_of(one.namespace)))


class Model:
    def __init__(self):
        self.kept = []
        self.planted = set()

    def word(self):
        """Letters only and of one length, so that none is part of another, or of an id."""
        number = len(self.planted)
        word = f"zq{''.join(chr(97 + int(digit)) for digit in f'{number:03}')}qz"
        self.planted.add(word)
        return word

    def at(self, *places):
        return [one for one in self.kept if one.place in places]

    def words(self, chosen=None):
        chosen = self.kept if chosen is None else chosen
        return {word for one in chosen for word in one.every_word}

    def visible(self, workspace, peer=None):
        found = [one for one in self.at("memory") if reads(workspace, one)]
        return [one for one in found if peer is None or self.knows(peer, one)]

    def knows(self, peer, one):
        if one.speaker == peer:
            return True
        if one.kind == "turn":
            return peer in self.speakers(one) and one.subject in (None, peer)
        is_theirs = one.speaker is None and one.subject in (None, peer)
        return is_theirs and (one.source is None or self.knows(peer, one.source))

    def speakers(self, turn):
        place = (turn.namespace, turn.session)
        return {one.speaker for one in self.at("memory") if (one.namespace, one.session) == place}

    def copies(self, original):
        """Those that still have its words."""
        made = (one for one in self.kept if one.is_copy and one.source is original)
        return [one for one in made if one.is_current and one.words[-1] == original.words[-1]]

    def edit(self, old, word):
        for copy in self.copies(old):
            self.edit(copy, word)
        old.words.append(word)

    def correct(self, old, word, **fields):
        new = replace(
            old, **{"words": [word], "id": None, "replaces": old, "is_copy": False} | fields
        )
        self.kept.append(new)
        for copy in self.copies(old):
            self.correct(copy, word, source=new, is_copy=True)
        old.is_current = False

    def of_peer(self, peer):
        def is_theirs(one):
            if one.session == f"buffer:chat:{peer}" or peer in (one.speaker, one.subject):
                return True
            return one.kind == "turn" and self.speakers(one) == {peer, "assistant"}

        return [one for one in self.kept if is_theirs(one)]

    def forget(self, workspace, chosen, *, spare_copies=False):
        """With the versions that they replaced, and what was derived from any of those."""
        gone = {one for one in chosen if may_change(workspace, one)}
        while earlier := {one.replaces for one in gone} - gone - {None}:
            gone |= earlier
        for copy in self.kept if spare_copies else ():
            while copy.is_copy and copy not in gone and copy.source in gone:
                copy.source = copy.source.source if copy.source.is_copy else None
        while derived := {one for one in self.kept if one.source in gone} - gone:
            gone |= derived
        self.kept = [one for one in self.kept if one not in gone]
