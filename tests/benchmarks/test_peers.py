import shutil

import pytest


def test_ours_beside_gensim(smoke, corpus, sets, tmp_path):
    options = "--dim", 8, "--seeds", 1, "--plot", tmp_path / "curves.png"
    printed = smoke("peers.__main__", corpus, sets, *options, "--only", "lmf", "gensim-sg")
    for name in ("lmf fast", "lmf best no spelling"):
        assert printed.row(name)[0] > 0.65
    assert printed.row("gensim-sg 5 centred")[5] == 1
    stages = printed.tables[-1].row("lmf fast")
    assert sum(stages) == pytest.approx(printed.row("lmf fast")[4], abs=0.51)
    assert (tmp_path / "curves.png").exists()


@pytest.mark.skipif(not shutil.which("fasttext"), reason="The program fasttext is not installed")
def test_fasttext(smoke, corpus, sets):
    options = "--dim", 8, "--only", "fasttext-sg", "--fasttext-epochs", 50
    printed = smoke("peers.__main__", corpus, sets, *options)
    assert printed.row("fasttext-sg 50 centred")[0] > 0.3
