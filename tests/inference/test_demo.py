import http.client
import json
import os
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest

from minitransformer import Translator, UserError, attention_maps
from minitransformer.inference.attention.words import between_words, words_of
from minitransformer.inference.demo.answers import Answers
from minitransformer.inference.demo.server import DemoServer

SENTENCE = "A man plays the accordion."


@pytest.fixture(scope="module")
def translator():
    return Translator.load(device="cpu")


@pytest.fixture(scope="module")
def server(translator):
    with DemoServer(Answers(translator, "<i>run</i>")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def request(server, body=None, path="/translate", **headers):
    connection = http.client.HTTPConnection(*server.server_address, timeout=60)
    body = body if isinstance(body, bytes | None) else json.dumps(body)
    headers = {"Content-Type": "application/json"} | headers
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    finally:
        connection.close()


def test_it_answers_with_the_n_best_list_and_the_chosen_ones_attention(server, translator):
    assert server.server_address[0] == "127.0.0.1"
    status, answer = request(server, {"text": SENTENCE, "choice": 1, "layer": 2, "head": 3})
    texts = [each.text for each in translator.n_best([SENTENCE], 4)[0]]
    assert (status, [each["text"] for each in answer["translations"]]) == (200, texts)
    shown = answer["attention"]
    assert shown["keys"] == ["A", "man", "plays", "the", "accordion", ".", "</s>"]
    assert "".join(shown["queries"][:-1]) == texts[1].replace(" ", "")
    np.testing.assert_allclose(np.sum(shown["weights"], axis=1), 1, atol=1e-3)
    by_token = attention_maps(translator, SENTENCE, texts[1]).cross[2, 3]
    np.testing.assert_allclose(shown["weights"][0][:3], by_token[0, :3], atol=1e-3)


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        (None, {"path": "/", "Host": "site.example"}, 403),
        (None, {"path": "/model", "Host": "localhost.site.example"}, 403),
        (None, {"path": "/model", "Host": "localhost:9"}, 200),  # the near end of a tunnel
        (None, {"path": "/../demo_server.py"}, 404),
        ({"text": "a"}, {"Origin": "http://site.example"}, 403),
        ({"text": "a"}, {"Origin": "http://127.0.0.1:1"}, 403),
        ({"text": "a"}, {"Content-Type": "text/plain"}, 415),
        ({"text": "a"}, {"Content-Length": "-1"}, 411),
        (b" " * 16_000, {"Content-Length": str(10**12)}, 413),
        ({"text": "a" * 1001}, {}, 400),
        ({"text": ["a"]}, {}, 400),
        ({"text": "a", "layer": 99}, {}, 400),
        ({"text": "a", "choice": [0]}, {}, 400),
        ({"text": "a", "kind": "source"}, {}, 400),
        ({"text": "a", "self": 1}, {}, 400),
        (b"[" * 15_000, {}, 400),
        ({"text": " \n"}, {}, 200),
        ({"text": "\ud83d \0"}, {}, 200),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_its_own_page_is_served_and_within_limits(body, options, status, server):
    code, answer = request(server, body, **options)
    assert (code, "error" in answer) == (status, status != 200)


def test_a_port_in_use_is_one_line(server):
    with pytest.raises(UserError, match="Leave it out"):
        DemoServer(server.answers, server.server_address[1])


def test_attention_that_cannot_be_shown_leaves_the_translations(translator):
    own = {"multi_head_attention": lambda layer, x, *rest: layer.output(x)}
    short = translator.settings.changed({"max_length": 4})
    translator = replace(translator, table=own, settings=short)
    answer = Answers(translator, "run").answer("Dogs")
    assert answer["translations"] and answer["attention"] is None
    assert "cannot be shown" in answer["notes"][-1]


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        ("▁Ein ▁Akk ord eon - Spieler , ▁ja ! </s>", "Ein Akkordeon-Spieler , ja ! </s>"),
        ("<start> ▁ <0xC3> <0x89> t é ▁5 <0xE2> <0x82> <0xAC>", "<start> Été 5 €"),
        ("▁ 今天 老师 <0xE7> <0x8C> <0xAB> 。", "今天 老师 猫 。"),
        ("▁द ो स्त ▁می \u200c رود", "दोस्त می\u200cرود"),
    ],
)
def test_subwords_are_joined_into_words(tokens, words):
    found = words_of(tokens.split())
    assert [word.text for word in found] == words.split()
    assert [i for word in found for i in word.tokens] == list(range(len(tokens.split())))


def test_a_words_keys_are_summed_and_its_queries_averaged():
    words = words_of(["▁a", "b", "▁c"])
    weights = np.array([[0.1, 0.2, 0.7], [0.3, 0.4, 0.3], [0, 0, 1]])
    np.testing.assert_allclose(between_words(weights, words, words), [[0.5, 0.5], [0, 1]])


def test_in_a_browser_typed_text_stays_text_and_nothing_else_is_loaded(server, translator):
    playwright = pytest.importorskip("playwright.sync_api")
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None or os.name != "posix":
        pytest.skip("needs Chromium")
    markup = "<img src=x onerror=alert(1)> <b>dog</b>"
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser_path).new_page()
        loaded, errors = [], []
        page.on("request", lambda sent: loaded.append(sent.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        page.fill("#text", SENTENCE)
        translation = translator.translate([SENTENCE])[0]
        playwright.expect(page.locator("#translation")).to_have_text(translation, timeout=60_000)
        page.hover("#queries .word >> nth=1")
        assert page.locator("#grid .chosen th").text_content() == translation.split()[1]

        page.fill("#text", markup)
        playwright.expect(page.locator("#keys")).to_contain_text("onerror", timeout=60_000)
        assert page.text_content("#keys") == markup.replace(" ", "") + "</s>"
        assert page.text_content("#about").startswith("<i>run</i>: English to German")
        assert page.locator("img, b, i").count() == 0
    assert all(url.startswith(server.url) for url in loaded)
    assert errors == []
