"""The configs, commands and programs that the docs show, and a small corpus for them to run on."""

import json
import re

import pyarrow as pa

from support.project import ROOT
from support.reading import lines_of, parquet
from support.texts import molecules, sentences, source_code

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("config/examples/*.yaml"))


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


def smaller(text):
    """Only sizes change, and their order stays."""
    sizes = {"8192": 400, "16384": 500, "1024": 350} | dict.fromkeys(
        ("20000", "25000", "30000", "30522", "32000", "32768", "48000", "65536"), 600
    )
    text = re.sub(r"\b\d{4,5}\b", lambda size: str(sizes.get(size[0], size[0])), text)
    return text.replace("2GB", "120kB").replace("500M chars", "100k chars")


def write_data(project):
    for number, text in enumerate(source_code()):
        project.write(f"data/python/{number}.py", text)
    project.write("data/files.txt", "\n".join(f"data/python/{number}.py" for number in range(200)))
    records = "\n".join(json.dumps({"text": text}) for text in sentences(1500))
    project.write("data/web/a.jsonl.zst", pa.compress(records.encode(), "zstd", asbytes=True))
    chats = ({"messages": [{"role": "user", "content": text}]} for text in sentences(900, 5))
    project.write("data/chats.jsonl", lines_of(chats))
    pages = [
        {"text": text, "language": language, "score": n % 5}
        for language, script in (("en", "latin"), ("el", "greek"), ("hi", "hindi"))
        for n, text in enumerate(sentences(900, 6, script))
    ]
    project.write("data/crawl/README.md", "---\nlicense: mit\n---\n")
    project.write("data/crawl/data/train-00000-of-00001.parquet", parquet(pages))
    project.write("data/molecules.smi", "\n".join(molecules(1500)))
    for name, script in (("en", "latin"), ("el", "greek"), ("hi", "hindi")):
        project.write(f"data/languages/{name}.bin", sentences(900, 1, script))
        for seed, folder in enumerate(("balance", "parallel"), 2):
            project.write(f"data/{folder}/{name}.txt", "\n".join(sentences(30, seed, script)))
