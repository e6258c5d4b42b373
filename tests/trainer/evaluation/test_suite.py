import numpy as np
import pytest
from scipy import stats

from tests.trainer import samples
from trainer import InputError, load
from trainer.evaluation import compare, evaluate

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Words in pairs with a noisy common offset, some also in upper case, and two benchmarks."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("benchmarks")
    stems = random.normal(size=(60, 8))
    plain = np.stack([stems, stems + 1 + 0.6 * random.normal(size=stems.shape)], 1).reshape(-1, 8)
    keys = [f"{side}{number}x" for number in range(60) for side in "ab"]
    keys += [key.upper() for key in keys[:30]]
    vectors = np.vstack([plain, plain[:30] + 0.3 * random.normal(size=(30, 8))]).astype(np.float32)
    lines = []
    for section in ("first", "second"):
        lines.append(f": {section}")
        for _ in range(200):
            i, j = random.choice(64, 2, replace=False)
            lines.append(f"A{i}x b{i}x a{j}x B{j}x")
    (folder / "questions.txt").write_text("\n".join(lines))
    lines = []
    for _ in range(300):
        i, j = random.choice(64, 2, replace=False)
        rating = round(stems[i % 60] @ stems[j % 60] + 2 * random.normal())
        lines.append(f"A{i}x\ta{j}x\t{rating}")
    (folder / "pairs.txt").write_text("\n".join(lines))
    return samples.keyed_vectors(keys, vectors), folder


@pytest.mark.parametrize("limit", [None, 70])
def test_similarity_equals_gensims(world, limit):
    keyed, folder = world
    ours = evaluate(keyed, folder, max_vocab=limit)["pairs"]
    pearson, spearman, unknown = keyed.evaluate_word_pairs(
        folder / "pairs.txt", restrict_vocab=limit or 300_000
    )
    assert (ours.score, ours.pearson) == pytest.approx((spearman[0], pearson[0]), abs=1e-6)
    assert 0 < unknown == pytest.approx(100 * (1 - ours.covered / ours.total))


@pytest.mark.parametrize("limit", [None, 70])
@pytest.mark.parametrize("at_once", [2**24, 2000])
def test_analogies_equal_gensims(world, monkeypatch, limit, at_once):
    monkeypatch.setattr("trainer.evaluation.words.analogies._COSINES_AT_ONCE", at_once)
    keyed, folder = world
    ours = evaluate(keyed, folder / "questions.txt", max_vocab=limit)["questions"]
    accuracy, sections = keyed.evaluate_word_analogies(folder / "questions.txt", limit or 300_000)
    assert 0.1 < ours.score == accuracy < 0.9
    for section in sections[:-1]:
        right, wrong = len(section["correct"]), len(section["incorrect"])
        score = ours.sections[section["section"]]
        assert (score.covered, score.total) == (right + wrong, 200)
        assert score.score == right / (right + wrong)


def test_3cosmul_equals_gensims(world):
    keyed, folder = world
    keyed = samples.keyed_vectors(keyed.index_to_key[:120], keyed.vectors[:120])
    questions = [
        line.split() for line in (folder / "questions.txt").read_text().lower().split("\n")
    ]
    right = [
        keyed.most_similar_cosmul(words[1:3], words[:1])[0][0] == words[3]
        for words in questions
        if all(word in keyed for word in words)
    ]
    assert evaluate(keyed, folder, method="3cosmul")["questions"].score == np.mean(right)


def test_intervals_match_scipys_bootstrap(world):
    keyed, folder = world
    report = evaluate(keyed, folder, level=0.9)
    rows = [line.lower().split() for line in (folder / "pairs.txt").read_text().split("\n")]
    data = [(keyed.similarity(a, b), float(r)) for a, b, r in rows if a in keyed and b in keyed]
    settings = {"confidence_level": 0.9, "method": "percentile", "n_resamples": 1000, "rng": 1}
    pairs = stats.bootstrap(
        np.transpose(data), lambda x, y: stats.spearmanr(x, y)[0], paired=True, **settings
    )
    questions = report["questions"]
    right = np.arange(questions.covered) < questions.score * questions.covered
    accuracy = stats.bootstrap([right], np.mean, **settings)
    for ours, theirs in [(report["pairs"], pairs), (questions, accuracy)]:
        assert (ours.lower, ours.upper) == pytest.approx(theirs.confidence_interval, abs=0.01)
    assert evaluate(keyed, folder, resamples=0)["pairs"].lower is None


def test_a_shared_vocabulary_gives_equal_coverage(world):
    keyed, folder = world
    models = {"all": keyed, "few": (keyed.index_to_key[30:70], keyed.vectors[30:70])}
    apart, together = compare(models, folder), compare(models, folder, shared_vocab=True)
    assert apart["all"]["pairs"].covered > apart["few"]["pairs"].covered
    assert together["all"] == together["few"] == apart["few"]


def test_keep_case_tells_spellings_apart(world, tmp_path):
    keyed, folder = world[0], tmp_path
    (folder / "pairs.txt").write_text((world[1] / "pairs.txt").read_text().replace("x\ta", "X\ta"))
    ours = evaluate(keyed, folder, keep_case=True)["pairs"]
    theirs = keyed.evaluate_word_pairs(folder / "pairs.txt", case_insensitive=False)
    assert ours.score == pytest.approx(theirs[1][0])


def test_no_coverage_gives_no_score(world):
    report = evaluate((["other"], np.ones((1, 3))), world[1])
    assert [(score.score, score.covered) for score in report.values()] == [(None, 0), (None, 0)]
    assert report.mean_similarity is None


def test_a_model_its_path_and_its_factors_agree_on_gensims_sets():
    pytest.importorskip("gensim")
    path = samples.text_model()
    reports = [
        evaluate(source, resamples=0) for source in (path, load(path), samples.text_factors())
    ]
    assert reports[0] == reports[1] == reports[2]
    assert [score.total for score in reports[0].values()] == [353, 999, 19544]
    assert reports[0]["questions-words"].sections["family"].covered == 2


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ((["a", "b"], [[1, 2], [np.nan, 0]]), {}, "'b' holds NaN"),
        ((["a"], np.ones((2, 2))), {}, "1 words"),
        (np.ones((2, 2)), {}, "Cannot evaluate"),
        ((["a"], [[1]]), {"colour": 1}, "--colour"),
        ((["a"], [[1]]), {"encoding": "nope"}, "--encoding"),
    ],
)
def test_bad_input_is_explained(world, model, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(model, world[1], **options)
