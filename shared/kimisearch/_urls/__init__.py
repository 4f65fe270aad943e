"""The one door for URLs: how they are read, when two are one page, and which hosts are private."""
