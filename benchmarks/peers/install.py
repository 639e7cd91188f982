"""Install each package into an environment of its own, and fetch the models. Needs the network."""

import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from benchmarks.peers.adapters import EMBEDDER, EMBEDDER_FILE, RERANKER, TORCH_EMBEDDER
from benchmarks.peers.systems import MODELS, POSTGRES, REQUIREMENTS, TOOLS, environment

_UV = [sys.executable, "-m", "uv", "--quiet"]
_WEIGHTS = {
    EMBEDDER: EMBEDDER_FILE,
    TORCH_EMBEDDER: "model.safetensors",
    RERANKER: "model.safetensors",
}
CHROMA_MODELS = TOOLS / "models" / "chroma"


def install(package: str) -> None:
    """Lorehouse is installed afresh each time, since the checkout changes."""
    folder = environment(package)
    done = folder / "installed"
    wanted = "\n".join(REQUIREMENTS[package])
    if package != "lorehouse" and done.exists() and done.read_text() == wanted:
        return
    _run(*_UV, "venv", "--clear", "--python", sys.executable, folder)
    _run(
        *_UV,
        "pip",
        "install",
        "--python",
        folder,
        "--refresh-package=lorehouse",
        *REQUIREMENTS[package],
    )
    if package == "mem0":
        _add_language_data(folder)
    done.write_text(wanted)


def install_shared() -> None:
    if not POSTGRES.exists():
        _conda(POSTGRES, "postgresql=18", "pgvector=0.8.1")
    snapshots = {
        model: snapshot_download(model, allow_patterns=["*.json", "*.txt", file], cache_dir=MODELS)
        for model, file in _WEIGHTS.items()
    }
    chroma = CHROMA_MODELS / "onnx_models" / "all-MiniLM-L6-v2" / "onnx"
    if not chroma.exists():
        shutil.copytree(snapshots[EMBEDDER], chroma, ignore=shutil.ignore_patterns("onnx"))
        shutil.copy(Path(snapshots[EMBEDDER], EMBEDDER_FILE), chroma / "model.onnx")


def megabytes(package: str) -> float:
    """The environment's files, without bytecode."""
    files = (path for path in environment(package).rglob("*") if path.suffix != ".pyc")
    return sum(path.lstat().st_size for path in files if not path.is_dir()) / 2**20


def _add_language_data(folder: Path) -> None:
    """Without spaCy's model and a stop-word list, mem0 silently does without keyword search."""
    spacy_model = TOOLS / "mem0" / "spacy-model"
    if not spacy_model.exists():
        _conda(spacy_model, "--no-deps", "spacy-model-en_core_web_sm=3.8.0")
    [packages] = folder.glob("lib/*/site-packages")
    for part in spacy_model.glob("en_core_web_sm*"):
        shutil.copytree(part, packages / part.name, dirs_exist_ok=True)
    # Qdrant/bm25 holds only stop-word lists. PostgreSQL's English one, Snowball's, stands in.
    bm25, revision = MODELS / "models--Qdrant--bm25", "0" * 40
    snapshot = bm25 / "snapshots" / revision
    snapshot.mkdir(parents=True, exist_ok=True)
    (bm25 / "refs").mkdir(exist_ok=True)
    (bm25 / "refs" / "main").write_text(revision)
    listing = "from fastembed.sparse.bm25 import supported_languages as all; print(*all)"
    for language in _run(folder / "bin" / "python", "-c", listing).split():
        (snapshot / f"{language}.txt").touch()
    (snapshot / "config.json").write_text("{}")
    shutil.copy(next(POSTGRES.rglob("english.stop")), snapshot / "english.txt")


def _conda(prefix: Path, *specs: str) -> None:
    _run("micromamba", "create", "--quiet", "--yes", "-p", prefix, "-c", "conda-forge", *specs)


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
