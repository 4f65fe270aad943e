"""One crawl of a site, with three uses: to load it, to map it and to ask it. It sees no credential."""
