import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from onnxruntime import InferenceSession

from lorehouse.errors import EmbedderError
from lorehouse.recall.embedders import load_embedder, local
from lorehouse.recall.embedders.files import find_files
from lorehouse.recall.embedders.names import DEFAULT_COMMIT, DEFAULT_MODEL

TEXTS = ["We deploy on Thursdays.", "The cat sleeps.", "数据库", "", "word " * 5000, "\ud800 \0"]


@pytest.fixture(scope="module")
def model():
    return load_embedder(DEFAULT_MODEL)


@pytest.fixture
def server():
    """Answers each POST with `reply(body)`, drops any other request, and keeps them all."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            httpd.seen.append((self.path, self.headers["Authorization"], body["model"]))
            status, answer = httpd.reply(body["input"])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def do_HEAD(self):
            httpd.seen.append(self.path)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.seen, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def in_new_process(code, **environment):
    start = f"import lorehouse.recall.embedders as e; e.load_embedder({DEFAULT_MODEL!r}); "
    command = [sys.executable, "-c", start + code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_any_text_gets_a_unit_vector_and_meaning_is_near(model):
    vectors = model.embed(TEXTS)
    assert vectors.shape == (len(TEXTS), 384)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.argmax(vectors @ model.embed(["Which day is the release?"])[0]) == 0
    assert model.embed([]).shape == (0, 384)


def test_words_past_the_tokenizer_file_s_own_cut_count(model):
    first, second = model.embed(["word " * 200 + "volcano", "word " * 200 + "invoice"])
    assert not np.array_equal(first, second)


def test_a_vector_depends_neither_on_its_batch_nor_on_other_threads(model):
    with ThreadPoolExecutor(6) as pool:
        alone = list(pool.map(lambda text: model.embed([text])[0], TEXTS * 4))
    assert np.array_equal(alone, model.embed(TEXTS * 4))


def test_bulk_work_takes_a_thread_a_core_and_a_query_only_its_own(model, monkeypatch):
    threads, run = set(), InferenceSession.run
    monkeypatch.setattr(local, "cores", lambda: 3)
    monkeypatch.setattr(
        InferenceSession, "run", lambda *given: threads.add(threading.get_ident()) or run(*given)
    )
    model.embed(["a query"])
    assert threads == {threading.get_ident()}
    model.embed(["a turn"] * 100)
    assert len(threads) == 3


def test_a_cached_model_needs_no_request_and_no_hub_client(model, server):
    code = "import sys; print('huggingface_hub' in sys.modules, 'torch' in sys.modules)"
    assert in_new_process(code, HF_ENDPOINT=server.url).stdout == "False False\n"
    assert server.seen == []


def test_a_first_run_without_a_hub_asks_once_and_names_the_cause(server, tmp_path):
    result = in_new_process("", HF_ENDPOINT=server.url, HF_HUB_CACHE=str(tmp_path))
    assert "EmbedderError: The model Xenova/all-MiniLM-L6-v2 is not on this" in result.stderr
    assert [DEFAULT_COMMIT in path for path in server.seen] == [True]


@pytest.fixture
def folder(model, tmp_path):
    files = find_files(DEFAULT_MODEL)
    (tmp_path / "tokenizer.json").symlink_to(files.tokenizer)
    (tmp_path / "model.onnx").symlink_to(files.weights)
    return tmp_path


def test_a_model_in_a_folder(model, folder):
    assert np.array_equal(load_embedder(str(folder)).embed(TEXTS), model.embed(TEXTS))


@pytest.mark.parametrize("file", ["tokenizer.json", "model.onnx"])
def test_a_missing_or_corrupt_file_is_named(folder, file):
    (folder / file).unlink()
    with pytest.raises(EmbedderError, match=f"must hold .*{file}"):
        load_embedder(str(folder))
    (folder / file).write_text("<html>Sign in to this network</html>")
    with pytest.raises(EmbedderError, match=f"{file} is corrupt"):
        load_embedder(str(folder))


@pytest.mark.parametrize("name", ["", "minilm", "/no/such/folder", "http://127.0.0.1/v1"])
def test_a_name_of_no_known_form(name):
    with pytest.raises(EmbedderError, match="https://host/v1#model"):
        load_embedder(name)


def test_an_endpoint_gets_batches_and_may_answer_out_of_order(server):
    def reply(texts):
        data = [{"index": i, "embedding": [int(text), 1]} for i, text in enumerate(texts)]
        return 200, {"data": data[::-1]}

    server.reply = reply
    embedder = load_embedder(f"{server.url}/v1/#small", api_key="key-1\n")
    vectors = embedder.embed([str(n) for n in range(100)])
    assert np.allclose(vectors[:, 0] / vectors[:, 1], range(100))
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert server.seen == [("/v1/embeddings", "Bearer key-1", "small")] * 4


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda texts: (401, "Wrong key: key-1"), r"401: Wrong key: \*\*\*$"),
        (lambda texts: (400, {"detail": f"bad input {texts[0]}"}), "400: bad input …$"),
        (lambda texts: (413, "Too large"), "413: Too large"),
        (lambda texts: (429, {"error": {"code": "insufficient_quota"}}), "no credit"),
        (lambda texts: (200, ["hello"]), "did not answer with embeddings"),
        (lambda texts: (200, {"data": [{"embedding": [1]}]}), "one finite vector for each"),
        (lambda texts: (200, {"data": [{"embedding": []}] * len(texts)}), "one finite vector"),
        (lambda texts: (200, {"data": [{"embedding": [1] * len(texts)}] * len(texts)}), "lengths"),
    ],
)
def test_an_endpoint_s_bad_answers(server, reply, cause):
    server.reply = reply
    with pytest.raises(EmbedderError, match=cause):
        load_embedder(f"{server.url}#small", api_key="key-1\n").embed(["text"] * 70)


@pytest.mark.parametrize(
    "refusal",
    [
        (413, {"message": "batch size 32 > maximum allowed batch size 10"}),
        (400, {"error": {"message": "batch size is invalid, it should not be larger than 10"}}),
        (500, {"error": {"message": "input (600 tokens) is too large to process"}}),
    ],
)
def test_an_endpoint_gets_fewer_or_shorter_texts_when_it_refuses(server, refusal):
    def reply(texts):
        if len(texts) > 10 or max(map(len, texts)) > 500:
            return refusal
        return 200, {"data": [{"embedding": [int(text.split()[0]), 1]} for text in texts]}

    server.reply = reply
    embedder = load_embedder(f"{server.url}#small")
    vectors = embedder.embed([f"{n} " + "long " * 400 * (n == 40) for n in range(50)])
    assert np.allclose(vectors[:, 0] / vectors[:, 1], range(50))
    server.seen.clear()
    embedder.embed(["1"] * 16)
    assert len(server.seen) == 2


def test_an_endpoint_may_word_its_batch_limit_in_any_way(server):
    def reply(texts):
        vectors = {"data": [{"embedding": [1]}] * len(texts)}
        return (400, "input数组最大不得超过16条") if len(texts) > 16 else (200, vectors)

    server.reply = reply
    assert len(load_embedder(f"{server.url}#small").embed(["text"] * 40)) == 40


def test_an_endpoint_that_is_down(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(EmbedderError, match="cannot be reached"):
        load_embedder(f"{server.url}#small").embed(["text"])
