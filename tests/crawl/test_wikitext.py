import pytest

from embedlab.crawl.conventions import LIST_TITLE
from embedlab.crawl.wikitext import see_also


@pytest.mark.parametrize(
    "heading",
    [
        "==See also==",
        "=== See Also ===",
        "== See also == <!-- alphabetical -->",
        "== {{anchor|More}}''See&nbsp;also'': ==",
        "== Voir aussi ==",
        "== Annexes ==\n=== Articles connexes ===",
        "== Siehe auch ==",
        "== Véase también ==",
        "== Voci correlate ==",
        "== Ver também ==",
    ],
)
def test_reads_only_the_section(heading):
    assert see_also(f"An ''open [[Lead]]\n{heading}\n* ''[[A]]''\n== Next ==\n[[After]]") == ["A"]


def test_keeps_sub_sections_but_not_those_with_sources():
    french = """
== Voir aussi ==
=== Bibliographie ===
==== Romans ====
* [[Auteur]]
=== Articles connexes ===
==== Méthodes ====
* [[A]]
=== Liens externes ===
* [[Site]]
=== Personnes ===
* [[B]]
"""
    assert see_also(french) == ["A", "B"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("[[A|label]] [[B#Part|label]] [[#Here]] [[A]]", ["A", "B"]),
        ("[[Caf%C3%A9_au  lait]] [[L&#39;eau]] [[A&regal]]", ["Café au lait", "L'eau", "A&regal"]),
        ("{{annotated link|A|label}} {{Annotated_link |1=E=mc2}} {{anl|B}}", ["A", "E=mc2", "B"]),
        ("{{slink|A#Part}} {{section link|B|Part}} {{slink||Here}} {{anl}}", ["A", "B"]),
        ("{{ill|A|de|Anders}} {{Lien|langue=en|trad=Other|fr=B}}", ["A", "B"]),
        ("{{See also|A{{!}}label|B|l1=label}}", ["A", "B"]),
        ("{{div col|colwidth=20em}}\n* [[A]]\n{{div col end}}", ["A"]),
        ("{{columns-list|colwidth=30em|\n* [[A]]\n* {{annotated link|B}}\n}}", ["A", "B"]),
        ("{{Colonnes|nombre=2|\n* [[A]]}}\n{|\n|\n* [[B]]\n|}\n<div>[[C]]</div>", ["A", "B", "C"]),
        ("<!-- [[No]] --> [[A<!-- why -->]] {{anl<!-- c -->|B<!-- d -->}}", ["A", "B"]),
        ("[[A]]<ref>[[No]]</ref>{{efn|[[No]]}}{{cite book|publisher=[[No]]}}", ["A"]),
        ("<nowiki>[[No]]</nowiki> {{Portal|No}} [[In {{CURRENTYEAR}}]]", []),
        ("[[File:A.png|thumb|[[No]]]]", ["File:A.png"]),
    ],
)
def test_links(body, expected):
    assert see_also(f"== See also ==\n{body}") == expected


def test_a_heading_in_a_comment_opens_no_section():
    assert see_also("<!--\n== See also ==\n-->\n[[A]]") == []


def test_tells_lists_from_articles():
    lists = ["lists of stars", "outline of ai", "liste d'étoiles", "liste deutscher städte"]
    lists += ["liste von sternen", "anexo:estrellas", "lista di stelle", "lista de estrelas"]
    articles = ["linked list", "list comprehension", "liste chaînée", "lista concatenata"]
    assert [title for title in lists + articles if LIST_TITLE.match(title)] == lists
