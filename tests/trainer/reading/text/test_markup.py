"""Tags, entities, escapes, addresses and time stamps are left out, in counting and in queries."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import samples
from tests.trainer.reading.conftest import read_words
from tests.trainer.reading.prose import pairs_of, read_pairs, sentences

MARKED_UP = {
    "It isn&#39;t salt &amp; caf&eacute;": "It isn't salt café",
    "It isn&#x2019;t&nbsp;salt, it isn&amp;#146;t &QUOT;tea&quot": "It isn't salt it isn't tea",
    "R&D; salt &copyright; tea &#0; &#1114112;": "R D salt copyright tea",
    r"salt\nthe tea\r\nisn\'t\tthe caf\u00e9": "salt\nthe tea\nisn't the café",
    r"the \nu and \theta in C:\new\table": "the nu and theta in",
    '<P class="a>b">salt <b>t</b>ea</P><p>the<br/>end': "salt tea\nthe\nend",
    "<a href=x.html download>salt</a> <img src='tea.png'> tea": "salt tea",
    "salt <script>if (a < b) go()</script><!-- the end --><style>p {}</style> tea": "salt tea",
    "&lt;p&gt;salt tea&lt;/p&gt;": "salt tea",
    "\x1b[1;31msalt\x1b[0m tea": "salt tea",
    "the <unk> a <b and c> d": "the unk a b and c d",
    'salt [the tea](https://a.example/b_(c) "Title") ![end](img/x.png)': "salt the tea end",
    "salt [the tea][ref] end\n[ref]: ../tea.md": "salt the tea end",
    "salt HTTPS://a.example/Café?x=1&amp;y=2, tea <ftp://a.example> end": "salt tea end",
    "salt www.a.example/x or jo.b+x@mail.example tea": "salt or tea",
    "at 10:30 the end: salt": "at 10 30 the end salt",
    "(see John 3:16) and he said: salt": "see John 3 16 and he said salt",
    "salt 3@4.50 tea": "salt 3 4 50 tea",
    "salt <!-- tea" + "\nthe end" * 30 + " --> it": "salt tea" + "\nthe end" * 30 + " it",
    "3:16 And he said: salt": "3 16 And he said salt",
    "\u200e[07.11.23, 18:02:11] Jo Ann: \u200eimage omitted": "",
    "11/7/23, 6:02\u202fPM - Jo: <Media omitted>": "",
}
STAMPS = [
    "[07.11.23, 18:02:11] Jo: ",
    "11/7/23, 6:02\u202fPM - +44 20 7946 0000: ",
    "07/11/2023 à 18:02 - Jo van Dam: ",
    "[2023/11/7 下午6:02:11] 小王：",
    "[18:02] <jo> ",
    "18:02 < jo> ",
    "18:02 Jo Ann: ",
    "Jo Ann (6:02 PM): ",
    "18:02:11 From Jo to Everyone: ",
    "2023-11-07T18:02:11.5Z INFO shop.cart: ",
    "2023-11-07 18:02:11,123 - shop - WARNING - ",
    "Jo Ann, [07.11.2023 18:02]\n",
    "Jo — Today at 6:02 PM\n",
    "Jo Ann  6:02 PM\n",
    "18:02\tJo\t",
    "18:02:11\t From  Jo Ann : ",
    "[Jo] [오후 6:02] ",
    "2023년 11월 7일 오후 6:02, Jo : ",
    "[00:02.000 --> 00:04.500]  ",
    "[00:02.12]",
    "0:00:02.000,0:00:04.500\n",
    "Nov  7 18:02:11 host cron[12]: ",
]


@pytest.mark.parametrize("text", MARKED_UP)
def test_only_the_prose_is_counted(write, caplog, text):
    expected = pairs_of(["some words", *MARKED_UP[text].split("\n")])
    assert read_pairs(write("a.md", f"some words\n{text}")) == expected
    frame = pd.DataFrame({"text": ["some words", text]})
    assert read_pairs(frame, text_column="text") == expected
    assert not caplog.records


@pytest.mark.parametrize("stamp", STAMPS)
def test_a_chat_or_a_log_counts_as_its_messages(write, caplog, stamp):
    messages = [sentence[:-1].lower() for sentence in sentences(30)]
    text = "".join(f"{stamp}{message}\n" for message in messages)
    assert read_pairs(write("chat.txt", text)) == pairs_of(messages)
    assert not caplog.records


def test_markup_that_one_cell_leaves_open_takes_nothing_from_the_next():
    frame = pd.DataFrame({"text": ["salt <!-- tea", "the end", "it --> is"]})
    assert read_pairs(frame, text_column="text") == pairs_of(frame["text"])


def test_verbatim_and_whitespace_tokens_keep_it(write):
    path = write("a.txt", "salt &amp; http://a.example")
    assert read_pairs(path, verbatim=True) == pairs_of(["salt amp http a example"])
    assert set(read_words(path)) == {"salt", "&amp;", "http://a.example"}


def test_python_and_the_saved_model_read_a_text_as_counting_did(write):
    texts = MARKED_UP | {f"{stamp}salt tea": "salt tea" for stamp in STAMPS}
    words = [list(text.lower().split()) for text in texts.values()]
    keys = sorted({"jo", "amp", "p", "02", "example"}.union(*words))
    rules = {"plain_letters": True, "plain_prose": True}
    model = trainer.load(samples.saved(samples.text_factors(keys, **rules)))
    expected = model.embed(words)

    np.testing.assert_allclose(model.embed(list(texts)), expected, atol=1e-6)
    embed = tf.saved_model.load(model.path).signatures["embed"]
    np.testing.assert_allclose(embed(texts=tf.constant([*texts]))["vectors"], expected, atol=1e-5)
    assert embed(texts=tf.constant([], tf.string))["vectors"].shape == (0, model.dim)
    chat = write("chat.txt", f"{STAMPS[0]}the end\n{STAMPS[0]}<b>salt</b> tea\n")
    assert model.search(chat, "salt tea")[0][:2] == (2, pytest.approx(1))


def test_a_model_that_was_stored_without_these_rules_keeps_its_own():
    model = trainer.load(samples.text_model())
    tokens = ["king", "amp", "b", "queen", "b", "www", "man", "woman"]
    text = "king &amp; <b>queen</b> www.man·woman"
    np.testing.assert_array_equal(model.embed(text), model.embed([tokens])[0])
