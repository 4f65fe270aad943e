"""Pages as sections for an index."""

import random
import re

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import MockEmbedding, VectorStoreIndex
from markdown_it import MarkdownIt

from kimisearch import ConfigurationError, KimiSearchClient, Page
from kimisearch.tools._documents import page_documents
from langchain_kimisearch import KimiPageLoader, KimiSiteLoader
from llamaindex_kimisearch import KimiPageReader, KimiSiteReader
from tests.core.fetcher.conftest import Site

URL = "https://docs.acme.example/guide"
PARSER = MarkdownIt("commonmark").enable("table")
CODE = [f"call(step={i})  # 第{i}步" for i in range(40)]
ROWS = [f"| option{i} | It sets value {i}. |" for i in range(40)]
HEADER = "| Name | Meaning |\n| --- | --- |"
PROSE = [f"Paragraph {i} says what the tool does. It has a second sentence." for i in range(200)]


def sections(markdown, max_tokens, **fields):
    return page_documents(Page(url=URL, markdown=markdown, **fields), max_tokens)


def texts(markdown, max_tokens):
    return [section.text for section in sections(markdown, max_tokens)]


def fragments(found):
    return [section.metadata["url"].partition("#")[2] for section in found]


def test_each_section_stands_under_its_headings_and_no_heading_stands_alone():
    page = "# A\n\n## B\n\nOne.\n\n```sh\n# comment\n```\n\n"
    page += "## Empty\n\n## C\n\nTwo.\n\nD\n---\n\nThree.\n\n## End"
    assert texts(page, 100) == [
        "# A\n\n## B\n\nOne.\n\n```sh\n# comment\n```",
        "# A\n\n## Empty\n\n## C\n\nTwo.",
        "# A\n\nD\n---\n\nThree.\n\n## End",
    ]


@pytest.mark.parametrize(("before", "indent"), [("", ""), ("- Item\n\n  - Inner\n\n", "    ")])
def test_a_long_code_block_is_closed_and_opened_again(before, indent):
    block = "\n".join(indent + line for line in ["```py", *CODE, "```"])
    parsed = [PARSER.parse(f"{text}\n\nEnd") for text in texts(f"# A\n\n{before}{block}", 60)]
    code = [token for tokens in parsed for token in tokens if token.type == "fence"]
    assert len(code) > 3
    assert {token.info for token in code} == {"py"}
    assert "".join(token.content for token in code).splitlines() == CODE


def test_a_long_table_keeps_its_header_and_whole_rows():
    found = texts("\n".join(["# A\n", HEADER, *ROWS]), 60)
    assert len(found) > 3
    assert [row for text in found for row in text.removeprefix(f"# A\n\n{HEADER}\n").split("\n")] == ROWS


def test_the_rest_of_a_long_row_stays_in_its_column():
    _, *rest = texts(f"{HEADER}\n| name | {' '.join(PROSE[:10])} |", 60)
    assert rest
    assert all(text.startswith(f"{HEADER}\n||") for text in rest)


def test_a_long_definition_stays_under_its_term_and_points_at_it():
    page = "# A\n\nrun(job)\n\n: " + "\n\n  ".join(PROSE[:10])
    found = sections(page, 60, anchors={"a": 0, "run": page.index("run")})
    assert all(section.text.startswith("# A\n\nrun(job)\n\n") for section in found)
    assert set(fragments(found)) == {"run"}


def test_anchors_hold_after_an_embedded_image_is_dropped():
    page = f"# A\n\n![Chart](data:image/png;base64,{'A' * 500})\n\n## B\n\nTwo.\n\n### Unnamed\n\nThree."
    found = sections(page, 100, anchors={"top": 0, "b c": page.index("## B")})
    assert fragments(found) == ["top", "b%20c", "b%20c"]
    assert found[0].text == "# A\n\nChart"


def test_the_sections_of_a_pdf_point_at_their_pages():
    page = "[Page 1]\n\n# A\n\nOne.\n\n[Page 2]\n\nTwo.\n\n## B\n\nThree."
    found = sections(page, 100, anchors={"page=1": 0, "page=2": page.index("[Page 2]")})
    assert fragments(found) == ["page=1", "page=2", "page=2"]


def test_the_fragment_of_a_markdown_section_opens_it_again():
    headings = ["Usage", "1. `os.path` & more", "Usage", "安装 指南", "Other {#own}"]
    page = "\n\n".join(f"## {heading}\n\nText {i}." for i, heading in enumerate(headings))
    for i, fragment in enumerate(fragments(sections(page, 100))):
        opened = Page(url=URL, markdown=page, fragment=fragment).to_markdown()
        assert re.search(r"Text (\d)", opened)[1] == str(i)


def test_an_edit_early_in_a_long_section_leaves_its_later_parts_alone():
    edited = [PROSE[0], "A new paragraph. " * 12, *PROSE[1:]]
    before, after = ({(one.id, one.text) for one in sections("\n\n".join(p), 150)} for p in (PROSE, edited))
    assert len(before) > 20
    assert 1 <= len(after - before) <= 3


@pytest.mark.parametrize("max_tokens", [1, 3, 8, 20, 60, 200])
def test_any_page_keeps_to_the_size_loses_nothing_and_has_distinct_ids(max_tokens):
    pieces = [
        *(
            "# A",
            "## B",
            "### " + "long " * 40,
            "Title\n===",
            "term\n\n: text",
            "Note",
            "[Page 2]",
            "```",
            "~~~",
        ),
        *(
            "\n".join(["```py", *CODE[:9], "```"]),
            "\n".join([HEADER, *ROWS[:9]]),
            f"{HEADER}\n| a | {'b ' * 90}|",
        ),
        *(
            "- item",
            "    indented",
            "> quote",
            "汉字😀" * 40,
            "x" * 300,
            " ".join(PROSE[:5]),
            "a # b ``` " * 20,
        ),
        *(f"- a\n\n  ```\n  {'y' * 300}\n  ```", "|a" * 60 + "|\n" + "|-" * 60 + "|\n" + "|b" * 60 + "|"),
    ]
    chance = random.Random(max_tokens)
    for _ in range(100):
        page = "".join(piece + chance.choice(["\n", "\n\n"]) for piece in chance.choices(pieces, k=8))
        found = sections(page, max_tokens)
        assert all(0 < len(section.text.encode()) <= 4 * max_tokens for section in found), page
        shown = iter("".join(section.text for section in found))
        assert all(character in shown for character in "".join(page.split())), page
        assert len({section.id for section in found}) == len(found)


@pytest.fixture
def site(monkeypatch):
    site = Site()
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", site.host)
    publish(site, "Set the proxy in acme.toml.")
    yield site
    site.close()


def publish(site, proxy):
    parts = {"install": "Run the installer.", "proxy": proxy, "logs": "Logs are kept for a week."}
    body = "".join(f"<h2 id='{name}'>{name.title()}</h2><p>{text}" for name, text in parts.items())
    site.serves("/", f"<title>Acme</title><h1>Acme</h1>{body}")


@pytest.mark.parametrize("cleanup", ["incremental", "scoped_full"])
def test_langchain_indexes_only_the_section_that_changed(site, cleanup):
    store, records = InMemoryVectorStore(DeterministicFakeEmbedding(size=8)), InMemoryRecordManager("acme")
    loader = KimiSiteLoader(site.url, max_tokens=100)
    options = {"cleanup": cleanup, "source_id_key": "source", "key_encoder": "sha256"}
    assert index(loader, records, store, **options)["num_added"] == 3
    publish(site, "Set the proxy in the environment, which is read at the start.")
    done = index(loader, records, store, **options)
    assert (done["num_added"], done["num_skipped"], done["num_deleted"]) == (1, 2, 1)


def test_llamaindex_refreshes_only_the_section_that_changed(site):
    vectors = VectorStoreIndex([], embed_model=MockEmbedding(embed_dim=8))
    reader = KimiSiteReader(max_tokens=100)
    assert vectors.refresh_ref_docs(reader.load_data(site.url)) == [True, True, True]
    publish(site, "Set the proxy in the environment, which is read at the start.")
    assert vectors.refresh_ref_docs(reader.load_data(site.url)) == [False, True, False]
    assert len(vectors.ref_doc_info) == 3


async def test_every_loader_gives_the_same_sections(site):
    page, options = f"{site.url}/", {"client": KimiSearchClient(fetcher="local"), "max_tokens": 100}
    loaded = []
    for loader in (KimiSiteLoader(page, **options), KimiPageLoader([page], **options)):
        for found in (loader.load(), await loader.aload()):
            loaded.append([(one.id, one.page_content, one.metadata) for one in found])
    for reader in (KimiSiteReader(**options), KimiPageReader(**options)):
        for found in (reader.load_data(page), await reader.aload_data(page)):
            loaded.append([(one.id_, one.text, one.metadata) for one in found])
    assert all(one == loaded[0] for one in loaded)
    assert [(about["source"], about["url"]) for *_, about in loaded[0]] == [
        (page, f"{page}#{name}") for name in ("install", "proxy", "logs")
    ]


def test_a_bad_size_is_refused_at_once():
    with pytest.raises(ConfigurationError, match="max_tokens"):
        KimiPageLoader([], api_key="sk-a", max_tokens=0)
    with pytest.raises(ConfigurationError, match="max_tokens"):
        KimiPageReader(api_key="sk-a", max_tokens="500")
