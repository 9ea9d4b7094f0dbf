"""What the Wikipedias call things, in lower case.

All languages apply at once, so a wiki behind `--api` needs no language setting.
"""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


LANGUAGES = ("en", "fr", "de", "es", "it", "pt")

SEE_ALSO_HEADING = _any_of(
    "see also",
    "voir (aussi|également)|articles? (connexes?|liés?)|liens? internes?",
    "siehe auch",
    "véase también|ver también",
    "voci correlate|vedi anche",
    "(ver|veja) também",
)

# French articles in particular keep these under "Voir aussi". They link authors and publishers.
SOURCES_HEADING = _any_of(
    "(bibliogra|filmogra|discogra|webogra).*",
    "external links?|further reading|references|(foot)?notes.*|sources?.*",
    "liens? externes?|références|ouvrages|lectures.*|autres projets",
    "literatur|weblinks?|einzelnachweise|anmerkungen",
    "enlaces externos|referencias|notas.*",
    "collegamenti esterni|altri progetti|note",
    "ligações externas|referências",
)

LIST_TITLE = _any_of(
    "(lists?|index|outline) of ",
    "listes? (des? |du |d['\u2019])|index des ",
    "listen? (der|des|von) |liste [a-zäöü]+er ",
    "listas? d(e|[ao]s?) |anexo:",
    "(list[ae]|elenco) (di |de(i|gli|l|ll[aeo]) |d(ell)?['\u2019])",
)

# Templates whose first argument is a title, and those whose unnamed arguments all are.
ONE_LINK_TEMPLATE = _any_of(
    "annotated link|anli?|section link|slink|interlanguage link( multi)?|ill",
    "lien( annoté)?",
)
MANY_LINKS_TEMPLATE = _any_of(
    "see also|main( article)?|further",
    "articles? (détaillés?|connexes?)",
    "siehe auch|hauptartikel",
    "vt|ap|véase también",
    "vedi anche",
    "(ver|veja) também|artigo principal",
)

# Footnotes, citations and the boxes that end a page: their links are not recommendations.
ASIDE_TEMPLATE = _any_of(
    r"(cite|citation|efn|refn|reflist|notelist|sfn\w*|harv\w*|navbox(es)?|succession box)\b.*",
    "s-(bef|ttl|aft)",
    "note|références|ouvrage|article|chapitre|lien web|palette.*",
    "literatur|internetquelle|folgenleiste.*|personendaten",
    r"(citar?|nota)\b.*",
)
