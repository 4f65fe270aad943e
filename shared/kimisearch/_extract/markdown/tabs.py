"""Tabs as terms and definitions, so that each label stands over its panel and governs nothing else."""

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import drop_attributes, remove, wrap


def tabs_as_definitions(body: LexborNode) -> None:
    if panels := body.css("[role=tabpanel][aria-labelledby]"):
        labels = {one.id: one for one in body.css("[role=tab][id]")}
        for panel in panels:
            if label := labels.pop(panel.attrs["aria-labelledby"], None):
                drop_attributes(panel, "hidden")
                definition = wrap(panel, "dd")
                wrap(definition, "dl")
                definition.insert_before(term := body.parser.create_node("dt"), move=True)
                term.insert_child(label.text())
                remove([label])
