"""Where a crawl's pages are saved."""

from kimisearch._cli.saving import Folder
from kimisearch.tools import Document


def test_no_address_writes_outside_the_folder_or_over_another_file(tmp_path):
    (out := tmp_path / "out").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (out / "link").symlink_to(outside)
    (out / "linked.md").symlink_to(outside / "a.md")
    (out / "README.md").write_text("Mine.")
    (out / "file").write_text("Mine.")
    paths = [
        *("../a", "%2e%2e/a", "..%2fa", "a%5c..%5c..%5cb", "/etc/a", "%00", "C:/a", "con", ".git/config"),
        *("a", "a.html", "a.md", "A", "a?x=1", "a?x=2", "a/", "a/index", "a.md/b", "a%20b", "a_b"),
        *("link/a", "linked", "README", "file/a", "x" * 999, "x" * 998, "d/" * 999, "文" * 200),
    ]
    pages = [
        Document(f"Page {i}.", {"url": f"https://e.org/{path}", "title": ""}, 1, "")
        for i, path in enumerate(paths)
    ]
    folder = Folder(out)
    folder.add(pages)
    ids = [folder.id_of(page) for page in pages]
    assert folder.held(ids) == ids
    assert len([path for path in out.rglob("*.md") if path.is_file()]) == len(paths) + 1
    assert set(tmp_path.iterdir()) == {out, outside}
    assert ((out / "README.md").read_text(), list(outside.iterdir())) == ("Mine.", [])
