"""What is compared: the packages, the stores built with them, and the modes of asking each."""

from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
TOOLS = CHECKOUT / ".tools" / "peers"
MODELS = TOOLS / "models" / "hub"
POSTGRES = TOOLS / "postgres"

_TORCH = "torch==2.13.0+cpu"
REQUIREMENTS = {
    "mem0": [
        "mem0ai[nlp]==2.2.1",
        "fastembed==0.10.0",
        "sentence-transformers==6.3.0",
        _TORCH,
    ],
    # This holds SQLite 3.45. With 3.51, TrueMemory's keyword search is run once for every row.
    "truememory": ["truememory[clustering]==0.7.6.2", "pysqlite3-binary==0.5.2.post3", _TORCH],
    # With dateparser 1.5, Hindsight fails to read most dates in questions, and only logs it.
    "hindsight": ["hindsight-api==1.1.0", "dateparser==1.4.2", _TORCH],
    "mempalace": ["mempalace==3.11.0", "tokenizers<1"],
    "lorehouse": [str(CHECKOUT)],
}


@dataclass(frozen=True)
class System:
    name: str
    title: str
    package: str
    modes: dict[str, str]
    """The adapter's name of each mode, and its label. The first is also the one that ingests."""
    postgres: bool = False

    def label(self, mode: str) -> str:
        return f"{self.title}, {self.modes[mode]}" if self.modes[mode] else self.title

    def share(self, mode: str, questions: int) -> int:
        """How many of the questions a mode is scored or timed on: fewer, if each is slow."""
        return -(-questions // _ONE_IN.get(mode, 1))

    @property
    def told_modes(self) -> list[str]:
        """Reranking 300 long turns for each question would take hours."""
        return [mode for mode in self.modes if mode not in _DEEP]


_PLAIN = {"plain": "no reranker"}
_RERANKED = {"reranked": "reranking 30"}
_DEEP = {"deep": "reranking 300"}
_ONE_IN = {"reranked": 4, "deep": 8}
# Lorehouse is last, so that a run that goes on for long measures the newest code.
SYSTEMS = [
    System("mem0", "mem0", "mem0", _PLAIN | _RERANKED),
    System("truememory", "TrueMemory", "truememory", _PLAIN | _RERANKED),
    System("hindsight", "Hindsight", "hindsight", _PLAIN | _RERANKED | _DEEP, postgres=True),
    System("mempalace", "MemPalace", "mempalace", {"vector": "vector", "union": "union"}),
    System("lorehouse", "Lorehouse", "lorehouse", {"default": ""}),
]


def environment(package: str) -> Path:
    return TOOLS / package / "env"
