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


@pytest.mark.parametrize(
    "text",
    [
        "asin,reviewerID,overall\nx,Ana,4\ny,Ana,2\nx,Bo,1\n",
        "item_id:token\tuser_id:token\trating:float\nx\tAna\t4\ny\tAna\t2\nx\tBo\t1\n",
        ",thing,user,stars\n0,x,Ana,4\n1,y,Ana,2\n2,x,Bo,1\n",
        "song,listener,plays,year\nx,Ana,4,1999\ny,Ana,2,2001\nx,Bo,1,1999\n",
        "user,w,x,y,z\nAna,0,4,2,0\nBo,0,1,0,0\n",
        "user,w,x,y,z\nAna,,4,2,\nBo,,1,NA,\n",
        "user,w,x,y,z,Total\nAna,,4,2,,6\nBo,,1,,,1\nTotal,,5,2,,7\n",
        "item,Ana,Bo,Cy,Dee\nx,4,1,,\ny,2,,,\n",
    ],
)
def test_headings_and_wide_tables_settle_the_roles(text, write):
    data = load_dataset("ratings", path=write(text))
    assert stars(data) == {("Ana", "x"): 4, ("Ana", "y"): 2, ("Bo", "x"): 1}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("what,who,rating\nx,Ana,4\n", {"user": "who"}),
        ("user,artist,track,rating\nAna,someone,x,4\n", {"item": "track"}),
        (",w,x,y,z\nAna,,4,,\n", {"user": 1}),
        (
            "".join(f"{n},Ana,x,4\n" for n in range(12)),
            {"user": 2, "item": 3, "rating": 4, "time": "none"},
        ),
    ],
)
def test_roles_that_could_be_swapped_are_asked_about(text, keys, write):
    with pytest.raises(UserError, match=r"dataset\.columns\.user"):
        load_dataset("ratings", path=write(text))
    keys = {f"columns.{role}": column for role, column in keys.items()}
    assert stars(load_dataset("ratings", path=write(text), **keys)) == {("Ana", "x"): 4}


@pytest.mark.parametrize(
    ("title", "implicit"),
    [
        ("plays", True),
        ("n_clicks", True),
        ("viewCount", True),
        ("stars", False),
        ("reviews", False),
    ],
)
def test_counts_are_implicit(title, implicit, write):
    path = write(f"user,item,{title}\na,b,3\n")
    assert load_dataset("ratings", path=path, **{"columns.rating": title}).implicit is implicit


def dated(write, *dates, items="xy", **keys):
    rows = "".join(f'Ana,{item},4,"{date}"\n' for item, date in zip(items, dates, strict=True))
    return load_dataset("ratings", path=write("user,item,rating,date\n" + rows), **keys)


@pytest.mark.parametrize(
    "dates",
    [
        ("05.01.2024", "13.02.2024"),
        ("1/5/2024", "2/13/2024"),
        ("2024/01/05", "2024/02/13"),
        ("5 Jan 2024", "13 Feb 2024"),
        ("January 5, 2024", "February 13, 2024"),
        ("1/5/2024 12:00 AM", "2/13/2024 12:00 AM"),
    ],
)
def test_dates_as_people_write_them(dates, write):
    assert (
        dated(write, *dates).time.tolist() == dated(write, "2024-01-05", "2024-02-13").time.tolist()
    )


def test_an_ambiguous_date_is_never_guessed(write, capsys):
    dates = "01/02/2024", "02/01/2024"
    assert dated(write, *dates).time is None
    assert "dataset.day_first" in capsys.readouterr().err
    assert dated(write, *dates, day_first=True).time.argmax() == 0
    assert dated(write, *dates, day_first=False).time.argmax() == 1
    for needs_times in ({"items": "xx"}, {"columns.time": "date"}):
        with pytest.raises(UserError, match=r"line 2.*dataset\.day_first.*columns\.time=none"):
            dated(write, *dates, **needs_times)


def test_item_tables_without_a_header_take_no_dates_for_genres(write):
    ratings = write("1,2,4\n1,10,3\n")
    flags = ["|".join("01"[place in on] for place in range(19)) for on in ({8}, {6, 8})]
    about = "2|Amélie|25-Apr-2001||http://a.example", "10|Heat, The|15-Dec-1995||http://b.example"
    for ends in (flags, ["Drama", '"Crime|Drama"']):
        items = write("".join(f"{a}|{b}\n" for a, b in zip(about, ends, strict=True)))
        data = load_dataset("ratings", path=ratings, items=items)
        assert data.titles == ["Amélie", "Heat, The"]
        assert genres(data) == [["Drama"], ["Crime", "Drama"]]


def test_items_are_found_beside_row_numbers_and_their_categories_are_one_hot(write):
    items = write(",code,brand\n0,z,acme\n1,y,best\n2,x,acme\n")
    data = load_dataset("ratings", path=write("user,item\na,x\na,y\n"), items=items)
    assert data.items == ["x", "y", "z"]
    assert data.context.features[1].tolist() == [[1, 0], [0, 1], [1, 0]]


def test_ml_10m_is_utf_8_and_every_rating_is_a_like(write):
    write("1::2::3.5::900000001\n", "ml-10m/ratings.dat")
    write("2::Amélie (2001)::Drama\n", "ml-10m/movies.dat")
    data = load_dataset("movielens", path="ml-10m")
    assert data.titles == ["Amélie (2001)"] and data.implicit


def test_row_numbers_are_no_items(write):
    with pytest.raises(UserError, match="needs a user and an item"):
        load_dataset("ratings", path=write(",user\n0,a\n1,b\n"))


LISTS = {"u1": ["a", "b", "c", "e"], "u2": ["b"], "u3": ["c", "a"], "u4": []}


def pairs_in(data, part):
    rows = data.partition[part]
    return [
        (data.users[u], data.items[i])
        for u, i in zip(data.user[rows], data.item[rows], strict=True)
    ]


@pytest.mark.parametrize(("between", "end"), [(" ", ""), ("  ", " "), ("\t", ""), (",", ",,")])
def test_a_user_and_their_items_on_each_line(between, end, write):
    lines = (between.join([user, *items]) + end + "\r\n" for user, items in LISTS.items())
    write("".join(lines), "data/train.txt")
    write(f"u2{between}a{between}c\nu3{between}b{between}d\n", "data/test.txt")
    write(f"u4{between}a\n", "data/val.txt")
    data = load_dataset("ratings", path="data")
    assert pairs_in(data, 1) == [("u4", "a")]
    assert pairs_in(data, 0) == [(user, i) for user, items in LISTS.items() for i in sorted(items)]
    assert pairs_in(data, 2) == [("u2", "a"), ("u2", "c"), ("u3", "b"), ("u3", "d")]
    assert data.rating is None


def test_lists_of_one_length_are_a_table_unless_the_user_says_otherwise(write):
    path = write("1 10 4\n2 11 5\n3 10 3\n")
    assert load_dataset("ratings", path=path).rating.tolist() == [4, 5, 3]
    assert len(load_dataset("ratings", path=path, lists="true").user) == 6


@pytest.mark.parametrize("header", ["", "user,item,rating\n"])
def test_each_part_can_have_its_own_file(header, write):
    rows = {"path": "a,x,5\na,y,4\nb,x,3\n", "val": "b,y,2\n", "test": "c,x,1\n"}
    files = {key: write(header + text) for key, text in rows.items()}
    data = load_dataset("ratings", **files)
    assert [pairs_in(data, part) for part in (1, 2)] == [[("b", "y")], [("c", "x")]]
    assert data.rating.tolist() == [5, 4, 3, 2, 1]
    with pytest.raises(UserError, match="must have the columns"):
        load_dataset("ratings", **files | {"test": write("c,x\n")})


@pytest.mark.parametrize("text", ["7: 1 2\n8: 3\n9:\n", "7\t1 2\n8\t3\n9\n", "7\t1,2\n8\t3\n9\n"])
def test_a_list_can_be_set_apart_from_its_user(text, write):
    data = load_dataset("ratings", path=write(text, "lists.txt"))
    assert (data.users, data.items) == (["7", "8"], ["1", "2", "3"])


def test_tables_are_not_taken_for_lists(write):
    titles = write("a|Up|4\nb|Toy Story|3\nc|The Dark Knight|5\n", "titles.txt")
    assert load_dataset("ratings", path=titles).rating.tolist() == [4, 3, 5]
    lists = write("a x y z\nb x\nc y z\n", "lists.txt")
    with pytest.raises(UserError, match="must have the columns"):
        load_dataset("ratings", path=lists, test=write("b,y,4\nc,x,5\n"))
    data = load_dataset("ratings", path=lists, test=write("user,item\nb,y\n"))
    assert pairs_in(data, 2) == [("b", "y")]
