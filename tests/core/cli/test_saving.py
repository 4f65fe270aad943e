"""Where a crawl's pages are saved."""

from kimisearch import Page
from kimisearch._cli.saving import save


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
    saved = [
        save(Page(url=f"https://e.org/{path}", markdown=f"Page {i}."), out) for i, path in enumerate(paths)
    ]
    assert all(path.read_text("utf-8").endswith(f"Page {i}.\n") for i, path in enumerate(saved))
    assert all(path.resolve().is_relative_to(out) for path in saved)
    assert ((out / "README.md").read_text(), list(outside.iterdir())) == ("Mine.", [])
