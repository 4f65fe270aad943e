"""What a name from code looks like in a query or on a page."""

import re

QUALIFIER = re.compile(r"\.|::")
"""It joins the parts of a name, as in `str.split` and `std::vec`."""
IDENTIFIER = re.compile(
    r"""(?<![\w.\-/@:\\])(?:
          --?[A-Za-z][\w-]*+              # --force-with-lease
        | [A-Za-z_]\w*+(?:(?:\.|::)[A-Za-z_]\w++)++(?![/@])   # str.removeprefix
        | (?=[A-Za-z_]\w*?_|_)\w++        # work_mem
        | [a-z]{2,}+[A-Z][a-z]\w*+        # innerText
        | [A-Za-z]\w*+(?=\(\))            # zip()
    )""",
    re.VERBOSE | re.ASCII,
)
