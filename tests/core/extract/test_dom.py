"""Finding elements by what they lie in."""

from selectolax.lexbor import LexborHTMLParser

from kimisearch._extract.dom import inside, outermost

HTML = "<b id=a><main><i id=b><u><u><b id=c><i id=d></i></b></u></u></i><u><b id=e></b></u></main></b>"


def test_a_holder_counts_at_any_depth_but_only_beneath_the_root():
    main = LexborHTMLParser(HTML).css_first("main")
    assert [one.id for one in inside(main, "b, i, main", "b, i")] == ["c", "d"]
    assert [one.id for one in outermost(main, "b, i, main, #e")] == ["b", "e"]
