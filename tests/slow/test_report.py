"""The report, in Chromium and in Firefox."""

import contextlib
import csv
import re
import shutil

import pytest

import toksmith
from support.project import Project, simple
from support.texts import STEP, molecules, sentences, source_code
from support.tools import program
from toksmith.export.checks import HARD_STRINGS

HOSTILE = "</script><img src=x onerror=alert(1)>"
HINDI, ARABIC = "नमस्ते दुनिया, किताबें", "مرحبا بالعالم"
PHONE = {"width": 390, "height": 800}
KINDS = {
    "t": {"vocab_size": [1200, 2400], "added_tokens": [HOSTILE], "special_tokens": "<s>"},
    "gpt2": {"pattern": "gpt2", "digits": 1},
    "optimal": {"model": "optimal", "pattern": "llama3"},
    "super": {"model": "superbpe", "digits": "3-from-right"},
    "unigram": {"model": "unigram"},
    "pieces": {"backend": "sentencepiece"},
    "bert": {"preset": "bert-wordpiece"},
    "custom": {"pre_tokenizer": "step.py:Step"},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    project.write("a.bin", [f"{line} {HOSTILE}" for line in sentences(3000)])
    project.write("code.bin", ["# Licence\n" * 50 + text for text in source_code()])
    project.write("step.py", STEP)
    for script in ("latin", "greek", "hindi"):
        project.write(f"parallel/{script}.txt", "\n".join(sentences(40, 5, script)))
    gate = {"metric": "narrow_tokens", "max": 0, "tokenizers": "super"}
    project.config = {
        "corpora": {"<img src=x onerror=alert(2)>": "a.bin", "code": "code.bin"},
        "datasets": {"all": {"proportions": {"<img src=x onerror=alert(2)>": 1, "code": 3}}},
        "holdout": 0.1,
        "tokenizers": {name: {"vocab_size": 2400} | keys for name, keys in KINDS.items()},
        "evaluation": {
            "parallel": "parallel",
            "require": gate,
            "references": {"ref": "google-t5/t5-small"},
        },
    }
    project.snakemake(project.config, ok=False)
    return project


@pytest.fixture(params=["chromium", "firefox"])
def opened(request):
    """Opens a project's report. It fails on any script error, dialog or request."""
    from playwright.sync_api import sync_playwright

    events = []

    def open_report(project, address="", viewport=None):
        as_they_are = dict.fromkeys(
            ("color_scheme", "contrast", "forced_colors", "reduced_motion"), "null"
        )
        page = browser.new_page(viewport=viewport or {"width": 1280, "height": 800}, **as_they_are)
        for kind in ("pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on(
            "request",
            lambda one: one.url.startswith(("file:", "data:", "about:")) or events.append(one),
        )
        page.goto((project.results / "report.html").as_uri() + address)
        page.wait_for_selector("body[data-ready]")
        return page

    with sync_playwright() as playwright:
        if request.param == "chromium":
            browser = playwright.chromium.launch(executable_path=program("chromium"))
        else:
            path = shutil.which("firefox-esr") or program("firefox")
            # Playwright does not notice a page that comes back from Firefox's memory.
            reloading = {"browser.sessionhistory.max_total_viewers": 0}
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=reloading
            )
        with contextlib.closing(browser):
            yield open_report
    assert events == []


def table(page, name):
    """Its cells, by the first line of each row's heading and then by column."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    header, *rows = page.locator(f"#{name} tr").evaluate_all(script)
    return {
        row[0].split("\n")[0].replace("\xa0", " "): dict(zip(header, row, strict=True))
        for row in rows
    }


def until(page, script):
    page.wait_for_function(script, timeout=20_000)


def typed(page, text):
    """The ids of each tokenizer that is shown, or else why it has none."""
    page.fill("#typed", "")
    until(page, "!document.querySelector('#playground .card')")
    page.evaluate("text => update('try', {typed: text})", text)  # A textarea would drop a CR.
    parts = "[card.firstChild, card.querySelector('.ids') ?? card]"
    script = f"cards => cards.map(card => {parts}.map(part => part.textContent))"
    found = page.locator("#playground .card").evaluate_all(script)
    return {re.split("[:\xa0]", title)[0]: ids for title, ids in found}


def test_the_verdict_is_the_terminals_and_misses_and_losses_stand_beside_it(run, opened):
    page, summary = opened(run), {row["tokenizer"]: row for row in run.table("summary.csv")}
    assert next(iter(summary)) == "super" and "super" not in page.inner_text("h1")
    assert page.inner_text("h1") in run.snakemake(run.config, ok=False).output
    assert "narrow_tokens of super on" in page.inner_text("#misses")
    assert page.locator("#misses").bounding_box()["y"] < 400

    standings, metrics = table(page, "standings"), run.metrics()
    assert standings["gpt2"]["Bytes a token"] == f"{float(summary['gpt2']['bytes_per_token']):.3f}"
    worst = max(
        row["value"] for key, row in metrics.items() if key[::2] == ("bert", "unknown_rate")
    )
    assert worst > 0.5 and standings["bert †"]["Unknown, worst text"] == f"{worst:.1%}"
    for name in ("by-text", "parity", "health-table"):
        assert "bert\xa0†" in page.inner_text(f"#{name}")
    assert "greek" in table(page, "by-text") and "Gini coefficient" in page.inner_text("#languages")
    assert table(page, "shares")["code"]["Repeated"] == "3.00 times"
    assert not page.locator("main img").count()


def test_no_figure_is_rounded_into_a_falsehood(run, opened):
    page = opened(run, "#texts&metric=tokens")
    shown = page.evaluate("[share(0.9998), share(1), share(1e-5), count(17754), number(0.99996)]")
    assert shown == ["99.98%", "100.0%", "0.001%", "17,754", "0.99996"]
    tokens = run.metrics()["gpt2", "code", "tokens"]["value"]
    assert table(page, "by-text")["code"]["gpt2"] == f"{tokens:,.0f}"
    assert table(page, "health-table")["ref †"]["absent tokens"] == "not measured"
    page = opened(run, "#vocabulary&tokenizer=ref&fault=absent_tokens")
    assert page.inner_text("#found") == "not measured"


def test_one_colour_has_one_meaning(run, opened):
    page, script = opened(run), "cells => cells.map(cell => cell.style.background)"
    colours = []
    for metric in ("bytes_per_token", "tokens"):
        page.select_option("#metric", metric)
        cells = page.locator("#by-text tbody tr:nth-child(2) td").evaluate_all(script)
        colours.append([colour for colour in cells if colour.endswith("0.38)")])
    assert colours[0] == colours[1] and "47, 111, 206" in colours[0][0]


def test_the_address_keeps_the_state_and_the_section(run, opened):
    def is_at(section):
        return abs(page.locator(f"#{section}").bounding_box()["y"] - 43) < 3

    page = opened(run)
    page.select_option("#metric", "fertility")
    (run.results / "other.html").write_text(
        "<script>setTimeout(() => history.back(), 500)</script>"
    )
    for leave_and_return in (lambda: page.goto((run.results / "other.html").as_uri()), page.reload):
        leave_and_return()
        page.wait_for_timeout(2000)
        page.wait_for_selector("body[data-ready]")
        assert page.input_value("#metric") == page.inner_text("#by-text th") == "fertility"
        assert is_at("texts")
    page.click("nav >> text=Mix")
    until(page, "location.hash == '#mix&metric=fertility'")
    assert is_at("mix")
    page = opened(run, "#health&metric=<b>&tokenizer=none&page=-4&sample=99")
    assert is_at("health") and page.input_value("#metric") == "bytes_per_token"


def test_typed_text_stays_out_of_the_url_and_survives_navigation(run, opened):
    page = opened(run)
    page.fill("#typed", "secret")
    page.fill("#search", "private")
    page.click("nav >> text=Mix")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    page.evaluate("history.back()")
    until(page, "location.hash == '#vocabulary'")
    assert (page.input_value("#typed"), page.input_value("#search")) == ("secret", "private")
    assert "secret" not in str(page.locator("a").evaluate_all("links => links.map(a => a.href)"))
    assert page.locator("#excerpts-notice").is_visible()


def test_page_marks_trained_text_and_works_without_excerpts(project, config, opened):
    evaluation = {"excerpts": False, "texts": {"same": config["corpora"]["main"]}}
    project.snakemake(config | {"evaluation": evaluation})
    page = opened(project)
    assert "trained on; not counted" in table(page, "by-text")["same"]["bytes_per_token"]
    assert page.locator("#samples").is_hidden() and page.locator("#excerpts-notice").is_hidden()


def test_the_playground_gives_pythons_ids_or_says_that_it_cannot(run, opened):
    names = [row["tokenizer"] for row in run.table("summary.csv")]
    page = opened(run, f"#try&shown={'/'.join(names)}")
    ours = {n: toksmith.load(run.tokenizer(n)) for n in names if n not in ("custom", "ref")}
    for text in [*HARD_STRINGS[1:], HOSTILE, HINDI, source_code()[7], molecules(1)[0]]:
        found = typed(page, text)
        assert "cannot run in the browser" in found["custom"]
        assert {n: found[n] for n in ours} == {
            n: " ".join(map(str, t.encode(text))) for n, t in ours.items()
        }
    page.fill("#typed", "")
    page.type("#typed", "self")
    until(page, "document.querySelector('#playground .cuts')?.textContent == 'self'")
    assert not page.locator("main img").count()


def test_text_reads_as_it_is_and_ids_can_be_reached_by_tap_and_key(run, opened):
    page, tokenizer = opened(run, "#try&shown=gpt2"), toksmith.load(run.tokenizer("gpt2"))
    cuts = page.locator("#playground .cuts")
    width = "e => { const r = new Range(); r.selectNodeContents(e); "
    width += "return r.getBoundingClientRect().width }"
    for text, direction in ((HINDI, "ltr"), (ARABIC, "rtl")):
        typed(page, text)
        assert cuts.text_content() == text
        assert cuts.evaluate("e => getComputedStyle(e).direction") == direction
        with_cuts = cuts.evaluate(width)
        cuts.evaluate("e => e.replaceChildren(e.textContent)")
        assert with_cuts == pytest.approx(cuts.evaluate(width), abs=1)

    typed(page, "return self")
    first, *_, last = tokenizer.encode("return self")
    cuts.focus()
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#playground .picked").startswith(f"id {first} ")
    cuts.locator("span").last.click()
    assert page.inner_text("#playground .picked").startswith(f"id {last} ")

    page.select_option("#text", "code")
    samples = page.locator("#sample option").all_inner_texts()
    assert samples == ["Typical 1", "Typical 2", "Typical 3", "Differs most 1", "Differs most 2"]
    page.select_option("#sample", "4")
    until(page, "!document.querySelector('#sample-cards .cuts').textContent.includes('alert')")
    assert not page.text_content("#sample-cards .cuts").startswith("# Licence↵\n" * 20)


def test_weak_tokens_link_to_their_whole_list_with_ids(run, opened):
    page = opened(run)
    weak = [
        r
        for r in run.table("weak_tokens.csv")
        if (r["tokenizer"], r["fault"]) == ("gpt2", "narrow_tokens")
    ]
    assert "max_count_per_document" in page.inner_text("#health-about")
    page.locator("#health-table tr", has_text="gpt2").locator("td").nth(3).locator("a").click()
    until(page, f"document.getElementById('found').textContent.startsWith('{len(weak):,} found')")
    shown = {name: row["Documents, if few"] for name, row in table(page, "tokens").items()}
    assert shown == {row["id"]: row["documents"] for row in weak[:100]}

    page = opened(run, "#vocabulary&tokenizer=t-2400&page=22")
    page.click("#next")
    until(page, "document.getElementById('next').disabled")
    assert table(page, "tokens")["2399"]["Token"] == HOSTILE
    page.fill("#search", "</script><img s")
    until(page, "document.getElementById('found').textContent == '1 found'")


def test_the_size_chart_names_sizes_and_states_the_gain(run, opened):
    page, summary = opened(run), {row["tokenizer"]: row for row in run.table("summary.csv")}
    small, large = (float(summary[name]["relative_tokens"]) for name in ("t-1200", "t-2400"))
    assert table(page, "size-gains")["t-2400"]["Tokens"] == f"{large / small - 1:.1%}"
    assert {"1,200", "2,400"} <= set(page.locator("#size-curve text").all_text_contents())


def test_on_a_phone_nothing_is_cut_off_or_tiny(run, opened):
    page = opened(run, "#verdict", PHONE)
    typed(page, "some text")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    script = "all => all.map(e => e.getBoundingClientRect()).map(b => [b.left, b.right, b.height])"
    boxes = page.locator("h1, h2, h3, svg text, .cuts, select").evaluate_all(script)
    assert len(boxes) > 30 and all(a >= -1 and b <= 390 and high >= 11 for a, b, high in boxes)
    page.locator("#trade").hover()
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 200)
    until(page, f"scrollY > {before}")
    assert page.locator("#trade svg").evaluate("e => getComputedStyle(e).touchAction") == "auto"


def test_forty_tokenizers_on_a_hundred_languages_keep_their_numbers(here, opened):
    here.write("data/a.bin", sentences(1000))
    for number in range(100):
        text = sentences(5, number, ("latin", "greek", "han")[number % 3])
        here.write(f"parallel/lang{number}.txt", "\n".join(text))
    config = simple(vocab_size=list(range(300, 700, 10))) | {"evaluation": {"parallel": "parallel"}}
    here.snakemake(config)
    page = opened(here)
    with open(here.results / "metrics.csv") as file:
        rows = {(r[0], r[1]): f"{float(r[3]):.3f}" for r in csv.reader(file) if r[2] == "parity"}
    parity = table(page, "parity")
    assert len(rows) == 4000 and all(
        parity[text][name].startswith(v[:3]) for (name, text), v in rows.items()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_a_run_with_no_text_or_with_no_corpus_has_a_page(project, config, opened):
    project.snakemake(config | {"holdout": 0})
    page = opened(project, "#try")
    typed(page, "text")
    assert (
        "nothing was compared" in page.inner_text("h1")
        and page.inner_text("#playground .cuts") == "text"
    )

    shutil.copytree(project.tokenizer("t"), project.folder / "old")
    project.snakemake(
        {"evaluation": {"texts": {"a": "data"}, "references": {"x": "old", "y": "old"}}}
    )
    assert table(opened(project), "standings")["y"]["Bits a byte"] == "not measured"


def test_equal_runs_give_equal_pages_and_snakemake_bundles_them(project, config):
    other = Project(project.folder / "other")
    other.snakemake(config, cores=1)
    project.snakemake(config)
    assert (project.results / "report.html").read_bytes() == (
        other.results / "report.html"
    ).read_bytes()
    project.snakemake(config, "--report", "snakemake.html")
    assert "metrics.csv" in (project.folder / "snakemake.html").read_text()
