"""Tabs as terms and definitions, so that each label stands over its panel and governs nothing else."""

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import outermost, remove, rename, stated, wrap

_TAB = "[class*=tab i]:not([class*=table i], [class*=data i], [class*=meta i], [class*=stab])"
_STRIP = f"{_TAB}:not([class*=content i], [class*=pane i], [role=tabpanel])"
_RADIO = "input[type=radio]:not(form *, fieldset *)"
_LABELS = f"""[role=tab], :is(li, [role=tablist] > *):has(> [role=tab]:only-child),
    :is(li, a, button){_STRIP}, {_STRIP} > :is(li, a, button, label), {_STRIP} > * > li:has(> [href^='#']),
    {_STRIP} > div{_STRIP}[class*=label i][class*=item i]:not(:has(p, label, [class*=label i])),
    {_RADIO} + label, {_RADIO} + label ~ label, {_RADIO} + * > label, label:has(> [type=radio]):not(form *)"""
_NO_LABEL = "pre, table, p + p, a[href]:not([href*='#'], [href^=javascript], [role=tab])"
_PANELS = f""":is([role=tabpanel], {_TAB}[class*=pane i], {_TAB}[class*=content i][title],
    :is([data-label], [data-title], [data-tab-title]):is({_TAB}, {_TAB} > *))"""
_TARGETS = f":is([id], [aria-labelledby]):not(a, button, label *, [role=tab] *, {_LABELS})"
_NO_PANEL = "h1, main, a:has(img) :is(h2, h3, h4)"  # The whole page, or teasers for others.
_NAMES = ("data-label", "data-title", "data-tab-title", "aria-label", "title", "alt")
_REFERENCES = ("aria-controls", "data-bs-target", "data-target", "href", "id")
_FILLERS = ("-text", "-comment", "input", "script", "style", "template", "br", "hr")


def tabs_as_definitions(body: LexborNode) -> None:
    if not body.css_first(f"[role^=tab], {_TAB}, {_RADIO}"):
        return
    strips: dict[int, list[LexborNode]] = {}
    for label in outermost(body, _LABELS):
        if label.parent and not label.css_first(_NO_LABEL):
            strips.setdefault(label.parent.mem_id, []).append(label)
    targets: dict[str, list[LexborNode]] = {}  # Pages repeat ids, so each label takes the next one.
    for panel in reversed(body.css(_TARGETS) if strips else []):
        for name in filter(None, {panel.id, panel.attrs.get("aria-labelledby")}):
            targets.setdefault(name, []).append(panel)
    tabs = {one.mem_id: (one, stated([one], _NAMES)) for one in body.css(_PANELS)}
    for labels in strips.values():
        names = ((one, stated(one.css("*"), _REFERENCES).rpartition("#")[2]) for one in labels)
        tied = [(label, targets[name].pop()) for label, name in names if targets.get(name)]
        pairs = tied if len(tied) == len(labels) else _in_order(labels) or tied
        if named := {panel.mem_id: (panel, _name(label)) for label, panel in pairs if _is_a_panel(panel)}:
            tabs |= named
            remove(labels)
    for panel, name in tabs.values():
        if name and _is_a_panel(panel) and panel.text(strip=True):  # Once renamed, it is not hidden.
            definition = wrap(rename(panel, "pre" if panel.tag == "pre" else "div"), "dd")
            wrap(definition, "dl")
            definition.insert_before(term := body.parser.create_node("dt"), move=True)
            term.insert_child(name)


def _is_a_panel(box: LexborNode) -> bool:
    return box.tag in ("div", "section", "article", "li", "pre", "figure") and not box.css_first(_NO_PANEL)


def _name(label: LexborNode) -> str:
    remove(label.css("svg"))
    return label.text().strip() or stated(label.css("*"), _NAMES)


def _in_order(labels: list[LexborNode]) -> list[tuple[LexborNode, LexborNode]]:
    """Each label is followed by its panel, or the last by as many panels, which may be in wrappers."""
    run, strip = [one for label in labels for one in _run(label.next, 1)], labels[-1]
    if len(run) == len(labels) > 1 and all(one.tag == run[-1].tag != strip.tag for one in run):
        return list(zip(labels, run, strict=True))
    while not (siblings := _run(strip.next, len(labels) + 1)) and strip.parent:
        strip = strip.parent
    run = siblings if len(labels) > 1 or labels[0].css_first("label, [role=tab], li:only-child") else []
    while run:
        kinds = [set(stated([one], ("role", "class")).split()) - {"active"} or {str(one.tag)} for one in run]
        alike = [one for one, kind in zip(run, kinds, strict=True) if kind & kinds[0]]
        panels = run if run is not siblings and len(run) == len(labels) else alike
        if len(panels) == len(labels) and all(map(_is_a_panel, panels)):
            return list(zip(labels, panels, strict=True))
        if "tabpanel" in kinds[0]:  # A script may load all but the selected one.
            return [(one, run[0]) for one in labels if not alike[1:] and one.css("[aria-selected=true]")]
        run = _run(run[0].first_child, len(labels) + 1)
    return []


def _run(node: LexborNode | None, most: int) -> list[LexborNode]:
    run: list[LexborNode] = []
    while node is not None and len(run) < most:
        run += [] if node.tag in _FILLERS else [node]
        node = node.next
    return run
