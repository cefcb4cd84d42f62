import json
import subprocess
import sys

from daemon.batch import grade
from pipeline.pack import load_pack


def test_every_scanned_mishap_is_assembled_rightly(shared):
    corpus = shared / "corpus" / "booklet-mishaps"
    results = "\n".join(map(json.dumps, grade([corpus / "scans"], [load_pack(corpus / "exam")])))
    scores = subprocess.check_output([sys.executable, shared / "score.py", corpus, "--json"], input=results.encode())
    assert json.loads(scores)["tests"] == {"all": 32, "clear": 32, "right": 32, "silent": 0}
