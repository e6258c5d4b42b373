import shutil

import pytest

from benchmarks.peers.__main__ import copy_lines


def test_ours_beside_gensim(smoke, corpus, sets, tmp_path):
    options = "--dim", 8, "--seeds", 1, "--plot", tmp_path / "curves.png"
    printed = smoke("peers.__main__", corpus, sets, *options, "--only", "lmf", "gensim-sg")
    for name in ("lmf fast", "lmf best no spelling"):
        assert printed.row(name)[0] > 0.65
    assert printed.row("gensim-sg 5 centred")[5] == 1
    stages = printed.tables[2].row("lmf fast")
    assert sum(stages) == pytest.approx(printed.row("lmf fast")[4], abs=0.01)
    assert (tmp_path / "curves.png").exists()


@pytest.mark.parametrize(("tokens", "lines", "copied"), [(3, 2, 5), (2, 1, 2), (99, 3, 6)])
def test_a_size_is_the_first_lines_that_reach_it(tmp_path, tokens, lines, copied):
    text = ["a b\n", "c d e\n", "f\n"]
    (tmp_path / "all.txt").write_text("".join(text))
    assert copy_lines(str(tmp_path / "all.txt"), tmp_path / "cut.txt", tokens) == copied
    assert (tmp_path / "cut.txt").read_text() == "".join(text[:lines])


@pytest.mark.skipif(not shutil.which("fasttext"), reason="The program fasttext is not installed")
def test_fasttext(smoke, corpus, sets):
    options = "--dim", 8, "--only", "fasttext-sg", "--fasttext-epochs", 50
    printed = smoke("peers.__main__", corpus, sets, *options)
    assert printed.row("fasttext-sg 50 centred")[0] > 0.3
