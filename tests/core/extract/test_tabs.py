"""A tab's label stands over its panel, and governs nothing else."""

import pytest

from kimisearch import Page
from kimisearch.tools import Loader
from tests.core.extract.conftest import read_html

URL = "https://example.org/"
TABS = {"Linux": "Run as root.", "macOS": "Never run as root."}


def markdown(html):
    return read_html(f"<p>Before.</p>{html}<p>After.</p>", URL).markdown


def each(template, tabs=TABS):
    return "\n".join(template.format(i=i, label=label, text=tabs[label]) for i, label in enumerate(tabs))


def backwards(template):
    return "\n".join(each(template).splitlines()[::-1])


def tab_set(tabs):
    labels = each('<li role="tab">{label}</li>', tabs)
    return (
        f'<ul role="tablist">{labels}</ul><div>{each("<div role=tabpanel hidden>{text}</div>", tabs)}</div>'
    )


RADIO = '<input type="radio" name="os" id="r{i}">'
LABEL = '<label for="r{i}">{label}</label>'
LAYOUTS = {
    "roles and order": tab_set(TABS),
    "boxes that only their classes name": '<div class="x-tabs"><div class="x-tabs__label">'
    + each('<div class="x-tabs__label__item">{label}</div>')
    + '</div><div class="x-tabs__content">'
    + each('<div class="x-tabs__content__item">{text}</div>')
    + "</div></div>",
    "aria-controls": each('<button role="tab" aria-controls="p{i}">{label}</button>')
    + backwards('<div id="p{i}" hidden>{text}</div>'),
    "aria-labelledby": each('<button role="tab" id="t{i}">{label}</button>')
    + backwards('<section role="tabpanel" aria-labelledby="t{i}" aria-hidden="true">{text}</section>'),
    "links in a nav": '<nav><ul class="nav nav-tabs">'
    + each('<li><a data-toggle="tab" href="#p{i}">{label}</a></li>')
    + "</ul></nav>"
    + backwards('<div class="fade" id="p{i}" style="display: none">{text}</div>'),
    "links in a plain list": '<div class="tabs"><ul>'
    + each('<li><a href="#p{i}">{label}</a></li>')
    + "</ul>"
    + each('<div id="p{i}">{text}</div>')
    + "</div>",
    "ids that lead nowhere": "<div><div role=tablist>"
    + each(
        '<div><button role="tab" aria-controls="x{i}"><svg><title>Icon</title></svg>{label}</button></div>'
    )
    + "</div></div><div>"
    + each('<div role="tabpanel">{text}</div>')
    + "</div>",
    "a radio before each panel": f"<div>{each(RADIO + LABEL + '<div>{text}</div>')}</div>",
    "radios in labels": f"<div>{each('<label>' + RADIO + '{label}</label><div>{text}</div>')}</div>",
    "radios, labels, panels": f"<div>{each(RADIO)}<div>{each(LABEL)}</div>"
    f"<div>{each('<div class=block>{text}</div>')}</div></div>",
    "all siblings": f"<div>{each(RADIO + LABEL)}{each('<section>{text}</section>')}</div>",
    "panels of several classes": f"<div><div>{each(RADIO + LABEL)}</div>"
    f"<div>{each('<div class=language-{i}>{text}</div>')}</div></div>",
    "two lists": f"<ul class=tab>{each('<li><a href=#>{label}</a></li>')}</ul>"
    f"<ul class=tab-content>{each('<li>{text}</li>')}</ul>",
    "buttons": f"<div class=codeTabs>{each('<button>{label}</button>')}</div>"
    + each("<div class=x>{text}</div>"),
    "icons": f"<div role=tablist>{each('<a role=tab><img alt={label} src=a.png></a>')}</div>"
    + each("<div role=tabpanel>{text}</div>"),
    "data-label": f"<div class=tabs>{each('<div data-label={label}>{text}</div>')}</div>",
    "title": each('<div class="tab-pane" title="{label}">{text}</div>'),
    "aria-label": each('<div role="tabpanel" aria-label="{label}">{text}</div>'),
}


@pytest.mark.parametrize("html", LAYOUTS.values(), ids=LAYOUTS)
def test_each_label_stands_over_its_panel(html):
    tabs = [f"{label}\n\n: {TABS[label]}" for label in sorted(TABS, key=lambda one: html.index(TABS[one]))]
    labelled = "\n\n".join(["Before.", *tabs, "After."])
    assert markdown(html) == labelled
    twice = f"<div>{html}</div><p>After.<p>Before.</p><div>{html}</div>"
    assert markdown(twice) == f"{labelled}\n\n{labelled}"


def test_tabs_nest():
    assert markdown(tab_set({"Server": tab_set(TABS), "Cloud": "Sign in."})) == (
        "Before.\n\nServer\n\n: \n\n  Linux\n\n  : Run as root.\n\n  macOS\n\n  : Never run as root.\n\n"
        "Cloud\n\n: Sign in.\n\nAfter."
    )


@pytest.mark.parametrize(
    "html",
    [
        "<div role=tablist><a role=tab>Linux</a><a role=tab aria-selected=true>macOS</a></div>"
        "<div role=tabpanel><div>Never run as root.</div><div></div></div>",
        "<div role=tablist><a role=tab aria-controls=p>Linux</a>"
        "<a role=tab aria-controls=p aria-selected=true>macOS</a></div>"
        "<div role=tabpanel id=p>Never run as root.",
        tab_set({"Linux": "", "macOS": "Never run as root."}),
        tab_set({"macOS": "Never run as root."}),
        "<ul class=tab><li>macOS</ul><ul class=tab-content><li>Never run as root.</ul>",
        f"<div>{each(RADIO + LABEL + '<div>{text}</div>', {'macOS': 'Never run as root.'})}</div>",
    ],
)
def test_the_only_panel_has_its_own_label(html):
    assert markdown(f"<section>{html}</section>") == "Before.\n\nmacOS\n\n: Never run as root.\n\nAfter."


@pytest.mark.parametrize(
    "html",
    [
        f"<ul class=tabs>{each('<li><a href=/{i}>{label}</a></li>')}</ul>{each('<div>{text}</div>')}",
        f"<ul class=table>{each('<li>{label}</li>')}</ul>{each('<div>{text}</div>')}",
        f"<ul class=tabs>{each('<li>{label}</li>')}</ul>{each('<p>{text}</p>')}",
        f"<ul class=tabs>{each('<li>{label}</li>')}</ul><div>More.</div>{each('<div>{text}</div>')}",
        f"<form>{each(RADIO + LABEL)}{each('<div><p>{text}</div>')}</form>",
        "<a role=tab aria-controls=p>Docs</a><div id=p><h1>Install</h1>Never run as root.</div>",
        tab_set({"News": "<a href=/a><img src=a.png><h3>A story</h3></a><p>Never run as root."}),
        "<div class=tab><button>Copy</button></div><div>Never run as root.</div>",
    ],
)
def test_what_only_looks_like_tabs_gets_no_label(html):
    assert "Never run as root." in markdown(html).splitlines()


def filler(topic):
    return "".join(f"<p>Step {i} of the {topic} takes a little while to finish.</p>" for i in range(40))


PANELS = {
    "text": "<p>Never start the zebra daemon.</p>",
    "code": "<pre>zebra --daemon\n\n  # start</pre>",
    "list": "<ul><li>Never start the zebra daemon.<li>Wait.</ul>",
    "heading": "<h3>Services</h3><p>Never start the zebra daemon.</p>",
    "table": "<table><tr><th>Name<th>Use<tr><td>zebra daemon<td>Never</table>",
}


def manual(label, panel):
    tabs = tab_set({"Linux": filler("first way"), label: panel + filler("second way") + panel})
    return f"<h1>Acme</h1><h2>Install</h2>{filler('start')}{tabs}<p>Feed the walrus.</p>{filler('end')}"


@pytest.mark.parametrize("label", ["macOS", "Note", "C#", "npm", "Node.js 20", "1. Set up"])
@pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)
def test_a_label_governs_its_panel_in_excerpts(label, panel):
    page = Page(url=URL, markdown=read_html(manual(label, panel), URL).markdown)

    def excerpt(query, max_tokens=200):
        return page.to_markdown(query=query, max_tokens=max_tokens).replace("\\", "")

    assert label in excerpt("zebra daemon").partition("zebra")[0].splitlines()
    assert label not in excerpt("feed the walrus").partition("walrus")[0].splitlines()[-3:]


@pytest.mark.parametrize("label", ["macOS", "C#", "npm", "Node.js 20", "1. Set up"])
@pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)
def test_a_query_can_name_a_tab(label, panel):
    page = Page(url=URL, markdown=read_html(manual(label, panel), URL).markdown)
    named = page.to_markdown(query=label, max_tokens=1000)
    assert named.count("second way") == 40
    assert "first way" not in named
    assert "walrus" not in named


@pytest.mark.parametrize("label", ["macOS", "Note", "C#", "npm"])
@pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)
def test_a_label_governs_its_panel_in_sections(client, site, label, panel):
    site.serves("/install", manual(label, panel))
    texts = [one.text for one in Loader(client, max_tokens=100).load([f"{site.url}/install"])]
    within = [text for text in texts if "second way" in text or "zebra" in text]
    after = [text for text in texts if "of the end" in text and text not in within]
    assert within
    assert after
    assert all(label in text for text in within)
    assert not any(label in text for text in after)
