import re
from pathlib import Path

import piscan

# From the top down. Modules that are not listed are plumbing, below all of these.
LAYERS = [
    *("__main__", "__init__", "cli", "web", "batch", "training", "api", "example", "pipeline"),
    *("output", "evidence", "counting", "scoring", "reads", "crf"),
]


def test_imports_point_one_way():
    root = Path(piscan.__file__).parent
    depth = {name: number for number, name in enumerate(LAYERS)}
    upward = [
        (str(path.relative_to(root)), target)
        for path in root.rglob("*.p[xy]*")
        if path.suffix != ".pyc"
        for target in re.findall(r"^\s*(?:from|c?import) piscan\.(\w+)", path.read_text(), re.M)
        if depth.get(target, 99) < depth.get(Path(path.relative_to(root).parts[0]).stem, 99)
    ]
    assert upward == []
