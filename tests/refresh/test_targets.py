"""The three targets, each reopened between runs as a nightly job would."""

import errno
import subprocess
import sys
from pathlib import Path

import chromadb
import pytest
from langchain_chroma import Chroma
from langchain_core.embeddings import DeterministicFakeEmbedding
from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.vector_stores.chroma import ChromaVectorStore

from kimisearch.testing._server import Answer
from kimisearch.tools import SiteLoader
from langchain_kimisearch import KimiSiteLoader
from llamaindex_kimisearch import KimiSiteReader
from tests.refresh.conftest import article
from tests.support import command

EMBEDDING = MockEmbedding(embed_dim=8)


def chroma_at(folder):
    return chromadb.PersistentClient(str(folder / "chroma"), chromadb.Settings(anonymized_telemetry=False))


async def with_langchain(client, url, folder, file, is_async):
    store = Chroma("docs", DeterministicFakeEmbedding(size=8), client=chroma_at(folder))
    loader = KimiSiteLoader(url, max_tokens=100, client=client)
    return await loader.arefresh(store, file) if is_async else loader.refresh(store, file)


async def with_llamaindex(client, url, folder, file, is_async):
    store = ChromaVectorStore(chroma_at(folder).get_or_create_collection("docs"))
    index = VectorStoreIndex.from_vector_store(store, EMBEDDING)
    reader = KimiSiteReader(max_tokens=100, client=client)
    return await reader.arefresh(url, index, file) if is_async else reader.refresh(url, index, file)


def fresh_texts(client, *urls):
    return [one.text for url in urls for one in SiteLoader(client, max_tokens=100).load(url)]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("refresh", [with_langchain, with_llamaindex])
async def test_two_sites_and_another_document_share_a_chroma(
    client, sites, docs, tmp_path, refresh, is_async
):
    other = sites[1]
    other.pages = {"/": article("Other")}
    collection = chroma_at(tmp_path).get_or_create_collection("docs")
    collection.add("mine", [0.5] * 8, {"source": f"{docs.url}/b"}, "My notes.")
    for one in sites:
        await refresh(client, one.url, tmp_path, tmp_path / f"{sites.index(one)}.db", is_async)
    docs.pages |= {"/a": article("A", text="second"), "/b": Answer(404)}
    report = await refresh(client, docs.url, tmp_path, tmp_path / "0.db", is_async)
    assert (report.changed, report.removed) == ([f"{docs.url}/a"], [f"{docs.url}/b"])
    assert len((await refresh(client, docs.url, tmp_path, tmp_path / "0.db", is_async)).unchanged) == 2
    expected = ["My notes.", *fresh_texts(client, docs.url, other.url)]
    assert sorted(collection.get()["documents"]) == sorted(expected)


def test_llamaindexs_own_storage(client, docs, tmp_path):
    VectorStoreIndex([], embed_model=EMBEDDING).storage_context.persist(tmp_path)
    for answer in (article("B"), Answer(404), Answer(404)):
        docs.pages["/b"] = answer
        storage = StorageContext.from_defaults(persist_dir=str(tmp_path))
        index = load_index_from_storage(storage, embed_model=EMBEDDING)
        KimiSiteReader(client=client).refresh(docs.url, index, tmp_path / "site.db")
        storage.persist(tmp_path)
    found = index.as_retriever(similarity_top_k=20).retrieve("anything")
    assert sorted(one.text for one in found) == sorted(fresh_texts(client, docs.url))


@pytest.fixture
def save(docs, tmp_path, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", docs.host)
    return lambda: command("crawl", docs.url, "--out", str(tmp_path / "out"))


def files(folder):
    return {path.name: path.read_text() for path in folder.rglob("*.md")}


def test_a_folder_loses_a_deleted_page_and_keeps_what_is_not_ours(docs, save, tmp_path):
    save()
    (tmp_path / "out/notes.md").write_text("Mine.")
    (tmp_path / "out/index.md").unlink()
    docs.pages |= {"/a": article("A", text="second"), "/b": Answer(404)}
    assert "removed 1" in save().stderr
    saved = files(tmp_path / "out")
    assert (sorted(saved), "second" in saved["a.md"]) == (["a.md", "index.md", "notes.md"], True)


def test_an_edited_file_of_a_deleted_page_stays_and_is_not_counted_as_removed(docs, save, tmp_path):
    save()
    edited = files(tmp_path / "out")["b.md"] + "My note."
    (tmp_path / "out/b.md").write_text(edited)
    docs.pages["/b"] = Answer(404)
    assert ("removed 0" in save().stderr, files(tmp_path / "out")["b.md"]) == (True, edited)


def test_on_a_full_disk_a_file_stays_whole_and_the_next_run_works(docs, save, tmp_path, monkeypatch):
    def run_out_of_room(path, content):
        path.write_text("")
        raise OSError(errno.ENOSPC, "No space left on device")

    save()
    before, docs.pages["/a"] = files(tmp_path / "out"), article("A", text="second")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", run_out_of_room)
        assert "No space left" in save().stderr
    assert files(tmp_path / "out") == before
    assert (save().exit_code, "second" in files(tmp_path / "out")["a.md"]) == (0, True)


def test_a_process_that_is_killed_leaves_no_lock(docs, save, tmp_path):
    answer = docs.pages["/b"]
    docs.pages["/b"] = lambda request: (process.kill(), answer(request))[-1]
    process = subprocess.Popen(
        [sys.executable, "-m", "kimisearch", "crawl", docs.url, "--out", tmp_path / "out"]
    )
    assert process.wait() != 0
    assert (save().exit_code, sorted(files(tmp_path / "out"))) == (0, ["a.md", "b.md", "index.md"])


def test_another_spelling_of_the_start_refreshes_the_same_folder(docs, save, tmp_path):
    save()
    docs.pages["/b"] = Answer(404)
    assert "removed 1" in command("crawl", f"{docs.url}/", "--out", str(tmp_path / "out")).stderr
