import pytest


def test_ablation(smoke, tmp_path):
    printed = smoke("paper.ablation", "--steps", 20, "--out", tmp_path)
    training, test, *gap = printed.row("as printed skew, scaled variance")
    assert -3 < test < training < -1
    assert gap == [0, 0]
    _, other, gap, _ = printed.row("as printed no skew, constant variance")
    assert gap == pytest.approx(other - test, abs=0.002)
    assert -3 < printed.row("Poisson")[1] < -1
    assert (tmp_path / "paper-section-4-2.png").exists()


def test_figures(smoke, tmp_path):
    printed = smoke("paper.figures", "--out", tmp_path)
    assert printed.row("Figure 1, γ = -0.15:")[0] < 0 < printed.row("Figure 1, γ = 0.15:")[0]
    assert printed.row("Figure 4:")[0] == pytest.approx(0.318, abs=0.01)
    assert len(list(tmp_path.glob("paper-figure-*.png"))) == 4


def test_skewness(smoke, tmp_path):
    printed = smoke("paper.skewness", "--rows", 100, "--fixed", 0.05, "--out", tmp_path)
    (fixed, worse), (learned, better) = printed.row("fixed"), printed.row("learned")
    assert fixed == 0.05
    assert learned == pytest.approx(-0.05, abs=0.02)
    assert worse < better
    assert (tmp_path / "paper-section-4-1.png").exists()


def test_table1(smoke, stored_counts, sets):
    printed = smoke("paper.table1", stored_counts, sets, "--dim", 8)
    covered, total, swivel, _, _, lmf, _, _, *published = printed.row("bruni_men")
    assert covered == total == 24 * 23 / 2
    assert min(swivel, lmf) > 0.65
    assert published == [0.674, 0.680]
    assert printed.row("lmf")[0] == lmf
