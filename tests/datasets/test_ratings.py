import shutil

import pytest

import embedlab
from embedlab import UserError
from support import load_dataset

EXPECTED = {("1", "Amélie (2001)"): 3.5, ("1", "Heat, The"): 4, ("2", "Heat, The"): 0.5}


def stars(data):
    rows = zip(data.user, data.item, data.rating, strict=True)
    return {(data.users[user], data.titles[item]): rating for user, item, rating in rows}


def genres(data):
    return [
        [g for g, flag in zip(data.genres, row, strict=False) if flag]
        for row in data.context.features[1]
    ]


@pytest.mark.parametrize(
    "text",
    [
        "userId,movieId,rating,timestamp\n1,10,4,900000005\n1,2,3.5,900000001\n2,10,0.5,900000002\n",
        "1;10;4;900000005\n1;2;3,5;900000001\n2;10;0,5;900000002\n1;10;1;900000000\n",
        "Date\tItem\tStars\tUser\n2024-03-01\t10\t4\t1\n2024-01-01\t2\t3.5\t1\n2024-02-01\t10\t.5\t2\n",
    ],
)
def test_own_tables(text, write):
    items = write(
        'item,title,genres,year\n10,"Heat, The",Crime|Drama,1995\n2,Amélie (2001),Drama,\n'
    )
    data = load_dataset("ratings", path=write(text), items=items)
    assert stars(data) == EXPECTED and data.time.argsort().tolist() == [0, 2, 1]
    assert genres(data) == [["Drama"], ["Crime", "Drama"]]


def test_an_unnamed_column_of_times_is_no_rating(write):
    data = load_dataset("ratings", path=write("1,2,1700000000\n1,3,1700000001\n"))
    assert data.rating is None and data.time is not None
    with pytest.raises(UserError, match=r"dataset\.columns\.time=none"):
        load_dataset("ratings", path=write("user,item,date\n1,2,01/02/2024\n"))


@pytest.mark.parametrize("packed", [False, True])
def test_the_older_editions(packed, write):
    rows = "1,10,4,900000005\n1,2,3.5,900000001\n2,10,0.5,900000002\n"
    write(rows.replace(",", "::"), "ml-1m/ratings.dat")
    write(
        "2::Amélie (2001)::Drama\n10::Heat, The::Crime|Drama\n".encode("latin-1"),
        "ml-1m/movies.dat",
    )
    write(rows.replace(",", "\t"), "ml-100k/u.data")
    write("2\t10\t0.5\t900000002\n", "ml-100k/u1.test")
    flags = ["|".join("01"[place in on] for place in range(19)) for on in ({8}, {6, 8})]
    write(
        f"2|Amélie (2001)|2001||url|{flags[0]}\n10|Heat, The|1995||url|{flags[1]}\n".encode(
            "latin-1"
        ),
        "ml-100k/u.item",
    )
    for name in ("ml-1m", "ml-100k"):
        path = shutil.make_archive(name, "zip", ".", name) if packed else name
        data = load_dataset("movielens", path=path)
        assert stars(data) == EXPECTED and genres(data) == [["Drama"], ["Crime", "Drama"]]
    assert load_dataset("movielens", path=path, fold="u1").partition.test.tolist() == [2]


def test_a_new_edition_must_be_accepted(write):
    write("userId,movieId,rating\n1,2,3\n", "data/ml-latest-small/ratings.csv")
    write("movieId,title,genres\n2,New,Drama\n", "data/ml-latest-small/movies.csv")
    with pytest.raises(UserError, match="accept_new_edition"):
        load_dataset("movielens")
    assert load_dataset("movielens", accept_new_edition="true").titles == ["New"]


def test_ml_latest_small_as_heterodata(real_data):
    real_data("ml-latest-small")
    data = embedlab.load_data("dataset=movielens")
    rates, movies = data["user", "rates", "movie"], data["movie"]
    assert (data["user"].num_nodes, *movies.x.shape, rates.num_edges) == (610, 9742, 20, 100_836)
    assert data["movie", "rev_rates", "user"].edge_index.equal(rates.edge_index.flip(0))
    assert rates.rating.unique().tolist() == [half / 2 for half in range(1, 11)]
    last = movies.names.index("193609")
    assert movies.titles[last].startswith("Andrew Dice Clay") and movies.x[last].sum() == 1
    assert (movies.titles[0], movies.x[0].sum(), rates.time[0]) == (
        "Toy Story (1995)",
        5,
        964982703,
    )
