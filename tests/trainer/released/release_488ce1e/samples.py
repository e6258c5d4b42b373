"""The made-up inputs, and the commands that made the samples of commit 488ce1e from them."""

import datetime

import numpy as np

import trainer

LOG = (
    "inputs/invoices.csv --columns customer,product,quantity --time when "
    "--name-column description --skip-bad-rows"
)
SPEECHES = "inputs/speeches.csv --text-column text --document speech"

# `counts/NAME` is from `lambert count ARGUMENTS`.
COUNTS = {
    "text": "inputs/corpus.txt --window 5 --phrases",
    "speeches": f"{SPEECHES} --periods year --cuts 1900,1950 --senses 2",
    "shop": LOG,
    "ratings": "inputs/ratings.csv --real",
}

# `models/NAME` is from `lambert train ARGUMENTS`.
MODELS = {
    "text": "counts/text --dim 6",
    "text-posterior": "counts/text --dim 4 --posterior --holdout 0.1",
    "speeches": "counts/speeches --dim 6",
    "parties": f"{SPEECHES} --periods party --dim 4 --preset fast",
    "shop": f"{LOG} --dim 4 --test-after 2024-06-10 --features inputs/products.csv "
    "--row-features inputs/customers.csv",
    "sales": "counts/shop --dim 3 --preset fast --half-life 20",
    "plays": "inputs/plays.csv --dim 4 --holdout 0.2 --names inputs/names.csv",
    "plays-posterior": "inputs/plays.csv --dim 3 --posterior --preset fast",
    "baskets": "inputs/baskets.txt --input baskets --dim 3 --preset fast",
    "ratings": "counts/ratings --dim 3 --range 1,5 --holdout 0.2",
    "real": "inputs/times.csv --model real --dim 3 --holdout 0.2",
    "real-posterior": "inputs/times.csv --model real --dim 3 --posterior --preset fast",
}

# `checkpoints/NAME` is from `lambert train ARGUMENTS`, stopped by Ctrl-C after its second epoch.
CHECKPOINTS = {
    "shop-tuned": "counts/shop --dim 4 --test-after 2024-06-10 --features inputs/products.csv",
    "speeches-tuned": f"{SPEECHES} --periods year --cuts 1900,1950 --dim 4 --epochs 5",
    "ratings": "counts/ratings --dim 3 --range 1,5 --preset fast",
}

TOPICS = [
    ["apple", "apples", "pear", "pears", "plum", "plums", "grape", "café"],
    ["iron", "irons", "zinc", "gold", "golden", "coin", "loan", "copper"],
    ["nile", "rhine", "volga", "seine", "river", "rivers", "water", "sea"],
    ["wolf", "wolf's", "bear", "bears", "tiger", "cat", "otter", "otters"],
]
PHRASES = ["passion fruit", "new york", "rio de janeiro", "guinea pig"]
FILLER = ["the", "and", "of", *(f"w{n}" for n in range(15))]
AISLES = ["toys", "garden", "kitchen", "books"]
FIRST_DAY = datetime.datetime(2024, 1, 1)

SMALL_FILES = {
    "texts.txt": "The wolf and the bear.\n\nApples, pears and a passion fruit\nqqq\n"
    "A golden coin from New York\nThe riverside of the Nile\n",
    "texts.csv": 'id,review\n1,"Plums, and grapes"\n2,\n3,The otters of the Rhine\n',
    "names.csv": "id,name\np0,Red Kite\np1,Garden Hose\np2,Tea Pot\n",
    "allow.txt": "p0\np1\np2\np3\np4\np5\nnew-toys\n",
    "exclude.txt": "p1\np4\n",
    "pairs.csv": "customer,product,value\nc0,p0,1\nc1,p5,4\nc2,p9,2\nnobody,p0,2\n",
    "visitors.csv": "customer,product,value\nbo,p0,5\nbo,p4,4\nbo,p9,2\ncy,p7,1\ncy,nothing,5\n",
    "today.csv": "customer,product,quantity,when,description\n"
    "c0,p5,2,2024-07-01 10:00,Item 5\nbo,p0,1,2024-07-01 11:00,Item 0\n"
    "bo,p4,3,2024-07-01 11:00,Item 4\nbo,fresh,1,2024-07-02 09:30,Fresh Item\n"
    "c1,fresh,2,2024-07-02 12:00,Fresh Item\nc2,p8,1,2024-07-02 13:00,Item 8\n",
    "dates.csv": "who,what,when\nann,tea,01/02/2024\nann,jam,03/02/2024\nbo,tea,02/03/2024\n",
    "lists.txt": "ann,tea,jam\nbo,tea\ncy,milk,jam,tea\n",
    "benchmarks/words.txt": "word1\tword2\tscore\napple\tpear\t9\napple\tiron\t2\nnile\trhine\t8\n"
    "wolf\tbear\t7.5\ngold\tsea\t1\ntigers\tcat\t8.5\nplum\totter\t3\ngrapes\tzinc\t0.5\n",
    "benchmarks/sentences.txt": "the wolf and bear\ta tiger and cat\t4.5\n"
    "the apple and pear\tthe iron and zinc\t1\nwater of the nile\tthe rhine and sea\t4\n"
    "a golden copper coin\tthe otters and bears\t0.5\n"
    "plums and some grapes\tthe passion fruit\t5\n",
}


def zipf(count, power):
    weights = np.arange(1, count + 1) ** -power
    return weights / weights.sum()


def sentence(random, mouse_topic=3):
    """Words of one topic. "bank" belongs to two topics, and "mouse" to `mouse_topic`."""
    topic = random.choice(4, p=zipf(4, 0.3))
    words = [*random.choice(TOPICS[topic], 5, p=zipf(8, 0.7))]
    words += [*random.choice(FILLER, 3, p=zipf(len(FILLER), 1.0))]
    if random.random() < 0.25:
        words.append(PHRASES[topic])
    if topic in (1, 2) and random.random() < 0.6:
        words.append("bank")
    if topic == mouse_topic and random.random() < 0.6:
        words.append("mouse")
    return " ".join(random.permutation(words))


def text_files(random):
    speeches = ["speech,year,party,text"]
    for speech in range(75):
        year, party = 1850 + 2 * speech, ["red", "blue"][speech % 2]
        for _ in range(12):
            text = sentence(random, mouse_topic=3 if year < 1950 else 1)
            speeches.append(f"s{speech},{year},{party},{text}")
    return {
        "corpus.txt": [sentence(random) for _ in range(900)],
        "more.txt": [sentence(random) + " quince" * (n % 8 == 0) for n in range(120)],
        "speeches.csv": speeches,
    }


def shop_files(random):
    """A log in which each customer favours an aisle, and sometimes buys a product again."""
    customers, products = 170, 60
    history = [[] for _ in range(customers)]
    lines = ["customer,product,quantity,when,description"]
    for minute in np.sort(random.integers(180 * 24 * 60, size=4600)):
        customer = random.choice(customers, p=zipf(customers, 0.3))
        weights = zipf(products, 0.5) * np.where(np.arange(products) % 4 == customer % 4, 5, 1)
        product = random.choice(products, p=weights / weights.sum())
        if history[customer] and random.random() < 0.15:
            product = random.choice(history[customer])
        history[customer].append(product)
        when = FIRST_DAY + datetime.timedelta(minutes=int(minute))
        quantity = random.geometric(0.5)
        lines.append(f"c{customer},p{product},{quantity},{when:%Y-%m-%d %H:%M},Item {product}")
    lines[50:50] = [",p1,1,2024-01-03 10:00,Item 1", "c1,p1,-2,2024-01-03 11:00,Item 1"]
    features = [f"p{n},{AISLES[n % 4]},tag{n % 7}|size{n % 3}" for n in range(products)]
    baskets = [",".join(f"p{n}" for n in dict.fromkeys(bought[:6])) for bought in history]
    return {
        "invoices.csv": lines,
        "products.csv": ["product,aisle,tags", *features, "new-toys,toys,tag0|size1"],
        "customers.csv": ["customer,club", *(f"c{n},club{n % 4}" for n in range(customers + 1))],
        "baskets.txt": baskets,
    }


def table_files(random):
    """Counts, ratings and skewed real values from one low-rank table, each with a test file."""
    shape = 100, 70
    scores = 0.6 * random.normal(size=(shape[0], 3)) @ random.normal(size=(3, shape[1]))
    scores += random.normal(0, 0.4, (shape[0], 1)) + random.normal(0, 0.4, shape[1])
    z = random.normal(size=shape)
    plays = np.ceil(np.exp(1 + 0.5 * scores + 0.6 * z)).astype(int)
    ratings = np.clip(np.round(3.4 + 0.7 * scores + 0.6 * z), 1, 5).astype(int)
    times = (3 + 0.5 * scores + 0.3 * np.exp(0.3 * scores) * z * np.exp(0.2 * z)).round(2)
    tables = {
        "plays": (plays, random.random(shape) < -np.expm1(-np.exp(scores - 0.5))),
        "ratings": (ratings, random.random(shape) < 0.45),
        "times": (times, random.random(shape) < 0.45),
    }
    tested = random.random(shape) < 0.04
    files = {}
    for name, (values, filled) in tables.items():
        for prefix, kept in (("", filled & ~tested), ("test-", filled & tested)):
            lines = [f"c{i},p{j},{values[i, j]}" for i, j in np.argwhere(kept)]
            files[f"{prefix}{name}.csv"] = ["customer,product,value", *lines]

    dose, z = random.uniform(0, 10, 120), random.normal(size=120)
    response = 20 + dose + np.arange(120) % 2 + 2 * z * np.exp(0.2 * z)
    lines = [f"{'ab'[n % 2]},{dose[n]:.2f},{response[n]:.2f}" for n in range(120)]
    return files | {"trial.csv": ["arm,dose,response", *lines]}


def input_files():
    """The text or the lines of each file under `inputs/`."""
    text, shop, tables = map(np.random.default_rng, range(3))
    return SMALL_FILES | text_files(text) | shop_files(shop) | table_files(tables)


def save_keras_files():
    import keras

    from trainer.exports import text_layer

    keras.utils.set_random_seed(0)
    layers = text_layer("models/text"), keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1)
    keras.Sequential([keras.Input((), dtype="string"), *layers]).save("classifier.keras")

    for name in ("text", "speeches"):
        counts = trainer.load_counts(f"counts/{name}")
        model = trainer.MatrixFactorization(counts, dim=4)
        model.compile()
        model.fit(counts.dataset(), epochs=3, verbose=0)
        model.save(f"{name}.keras")
