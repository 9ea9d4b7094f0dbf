import pytest

from embedlab.runs.names import loose_matches

NAMES = [
    "Matrix, The (1999)",
    "Matrix Reloaded, The (2003)",
    "Léon: The Professional (a.k.a. The Professional) (Léon) (1994)",
    "Leonard Part 6 (1987)",
    "Toy Story (1995)",
    "Toy Story 2 (1999)",
    "Heat (1995)",
    "Heat, The (2013)",
    "Emma (1996)",
    "Emma (2009)",
    "Schindler's List (1993)",
    "C++",
    "Spider-Man (2002)",
    "Spider-Man 2 (2004)",
    "WALL·E (2008)",
    "Walled In (2009)",
]


@pytest.mark.parametrize(
    ("typed", "rows"),
    [
        ("the matrix", [0]),
        ("MATRIX", [0]),
        ("reloaded", [1]),
        ("leon", [2]),
        ("toy story 1995", [4]),
        ("toy story", [4]),
        ("heat", [6]),
        ("the heat", [7]),
        ("emma", [8, 9]),
        ("schindlers list", [10]),
        ("spiderman", [12]),
        ("spider man 2", [13]),
        ("walle", [14]),
        ("matrix reload", [1]),
        ("toy story 199", []),
        ("toy story 3", []),
        ("c#", []),
        ("2003", []),
        ("", []),
    ],
)
def test_a_typed_name_fits_the_titles_that_a_person_would_mean(typed, rows):
    assert loose_matches(typed, NAMES) == rows
