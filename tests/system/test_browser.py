"""The pages in Chromium, offline, as a person would use them."""

import shlex
import shutil
from itertools import combinations

import pytest

import embedlab
from embedlab.cli.main import main
from support import communities, reviews, reviews_file, tastes

pytestmark = pytest.mark.system

HOSTILE = "</script><img src=x onerror=alert(1)>"
FILMS = [
    "Matrix Reloaded, The (2003)",
    "Matrix, The (1999)",
    "Leonard Part 6 (1987)",
    "Léon: The Professional (Léon) (1994)",
    "Toy Story 2 (1999)",
    "Toy Story (1995)",
    "Walled In (2009)",
    "WALL·E (2008)",
]
NAMES = [HOSTILE, "计算机视觉", *FILMS, *(f"learning {number}" for number in range(83))]
NAMES += [f"node {number}" for number in range(len(NAMES), 900)]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
CPU = "trainer.device=cpu", "trainer.epochs=12"
SMALL = "dataset=generated", "dataset.nodes=99"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = communities(len(NAMES))
    data.names, data.y[::10] = NAMES, 0  # some labels that the model will get wrong
    run = embedlab.train(*CPU, f"output_dir={tmp_path_factory.mktemp('run')}", data=data)
    embedlab.write_report(run.folder, NAMES[:2])
    return run


@pytest.fixture
def visit(browser):
    """Opens a page. Any error, dialog or request fails the test."""
    troubles, contexts = [], []

    def open_page(address, device=DESKTOP):
        permissions = ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(offline=True, permissions=permissions, **device))
        page = contexts[-1].new_page()
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: troubles.append(what))
        page.goto(address if isinstance(address, str) else address.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not troubles


class Map:
    """Reads what is on the canvas from the page's own modules."""

    def __init__(self, page):
        self.page, self.canvas = page, page.locator("canvas")
        self.canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")

    def read(self, expression):
        return self.page.evaluate(
            """async () => {
                await new Promise(requestAnimationFrame);
                const { state, data } = await import("state.js");
                const { scene } = await import("scene.js");
                return EXPRESSION;
            }""".replace("EXPRESSION", expression)
        )

    def dot(self, name):
        return self.read("scene.dots")[self.read("data.names").index(name)]

    def on_screen(self, box):
        corner = self.canvas.bounding_box()
        return corner["x"] + box["x"], corner["y"] + box["y"]

    def pixel(self, x, y):
        script = "(c, [x, y]) => [...c.getContext('2d').getImageData(x, y, 1, 1).data]"
        return self.canvas.evaluate(script, [x, y])

    def drag(self, dx, dy):
        x, y = self.on_screen({"x": 300, "y": 300})
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + dx, y + dy, steps=3)
        self.page.mouse.up()

    def touch(self, *paths):
        """Each finger goes from one (x, y) on the canvas to another."""
        self.read("0")  # a frame passes, in which the browser learns what a finger may do
        session, corner = self.page.context.new_cdp_session(self.page), self.canvas.bounding_box()
        for step in range(11):
            points = [
                {
                    "id": finger,
                    "x": corner["x"] + x0 + (x1 - x0) * step / 10,
                    "y": corner["y"] + y0 + (y1 - y0) * step / 10,
                }
                for finger, ((x0, y0), (x1, y1)) in enumerate(paths)
            ]
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.page.wait_for_timeout(200)  # after a flick, the next tap would only stop its motion
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    @property
    def selected(self):
        return self.read("data.names[state.selected]")

    @property
    def listed(self):
        return self.page.locator("#list span").all_inner_texts()


@pytest.fixture
def map(run, visit):
    return Map(visit(run.folder / "report.html"))


def test_a_click_on_a_label_or_a_ring_picks_its_point(map):
    labels, names = map.read("scene.labels"), map.read("data.names")
    assert len(labels) >= 25
    ring = map.dot(NAMES[1])
    targets = [(label, names[label["point"]]) for label in labels]
    for box, name in [*targets, (ring | {"y": ring["y"] + ring["w"] + 4}, NAMES[1])]:
        map.page.mouse.click(*map.on_screen(box))
        assert map.selected == name == map.page.inner_text("#heading")
        map.page.keyboard.press("Escape")
        assert map.selected is None


def test_labels_never_overlap_and_zooming_in_adds_some(map):
    for view in map.page.locator("#views button").all():
        view.click()
        before = map.read("scene.labels")
        assert NAMES[1] in [label["text"] for label in before]
        for a, b in combinations(before, 2):
            assert abs(a["x"] - b["x"]) >= a["w"] + b["w"] or abs(a["y"] - b["y"]) >= 16
    map.page.click("#views button")
    before = {label["point"] for label in map.read("scene.labels")}
    map.page.click("#zoom-in")
    after = {label["point"] for label in map.read("scene.labels")}
    assert len(after) > len(before) and len(after - before) > 10


def test_the_selection_stands_out_and_lists_what_similar_does(map, run):
    map.page.fill("#search", "</SCRIPT")
    map.page.click("#list button")
    assert map.listed == [answer["name"] for answer in run.similar(HOSTILE)]
    dot = map.dot(HOSTILE)
    assert dot["w"] > 1.3 * max(map.dot(name)["w"] for name in map.listed)
    assert map.pixel(dot["x"] + dot["w"] + 1.7, dot["y"]) == pytest.approx(
        [28, 35, 48, 255], abs=60
    )


def test_a_pick_from_a_list_moves_a_zoomed_map_to_it(map):
    for _ in range(8):
        map.page.click("#zoom-in")
    map.page.fill("#search", "toy story")
    map.page.click("#list button")
    dot, size = map.dot(FILMS[5]), map.canvas.bounding_box()
    assert (dot["x"], dot["y"]) == pytest.approx((size["width"] / 2, size["height"] / 2), abs=2)
    assert map.read("state.zoom") > 10


def test_zooming_in_on_a_selection_keeps_it_in_sight_among_labels(map):
    map.page.fill("#search", "the matrix")
    map.page.keyboard.press("Enter")
    before = map.dot(FILMS[1])
    for _ in range(4):
        map.page.click("#zoom-in")
    after = map.dot(FILMS[1])
    assert (after["x"], after["y"]) == pytest.approx((before["x"], before["y"]), abs=1)
    assert map.read("scene.labels.filter(({point}) => !scene.marked.includes(point)).length") > 3


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(map):
    page, start = map.page, map.page.evaluate("scrollY")
    page.mouse.move(*map.on_screen({"x": 300, "y": 400}))
    page.mouse.wheel(0, 100)
    page.wait_for_function("start => scrollY == start + 100", arg=start)
    assert map.read("state.zoom") == 1
    page.keyboard.down("Control")
    page.mouse.wheel(0, 3000)
    assert map.read("state.zoom") == 1  # it cannot shrink
    whole = map.read("scene.dots")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    map.drag(80, 40)
    assert map.read("state.zoom") > 1 and map.selected is None
    page.click("#reset")
    assert map.read("scene.dots") == whole


def test_a_phone_has_a_wide_map_that_pinches_and_lets_the_page_scroll(run, visit):
    map = Map(visit(run.folder / "report.html", PHONE))
    assert map.canvas.bounding_box()["width"] > 350
    label = map.read("scene.labels")[2]
    map.page.touchscreen.tap(*map.on_screen(label))
    assert map.read("state.selected") == label["point"] and map.page.is_hidden("#tooltip")
    map.touch(((150, 200), (100, 200)), ((200, 200), (250, 200)))
    assert map.read("state.zoom") == pytest.approx(3, rel=0.1)
    x, start = map.read("state.x"), map.page.evaluate("scrollY")
    map.touch(((150, 300), (250, 200)))
    assert map.read("state.x") < x and map.page.evaluate("scrollY") == start
    map.page.tap("#reset")
    assert map.read("state.zoom") == 1
    map.touch(((150, 300), (150, 150)))
    map.page.wait_for_function("start => scrollY > start + 50", arg=start, timeout=4000)
    assert map.read("[state.y, state.selected]") == [0, label["point"]]


def test_the_keyboard_alone_will_do(map):
    keys = map.page.keyboard
    map.page.focus("#reset")
    keys.press("Tab")
    for key in ("+", "+", "-", "ArrowRight", "ArrowUp"):
        keys.press(key)
    zoom, x, y = map.read("[state.zoom, state.x, state.y]")
    assert zoom == pytest.approx(1.6) and x > 0 and y > 0
    keys.press("Enter")
    assert map.selected is not None
    keys.press("Escape")
    keys.press("0")
    assert map.read("[state.selected, state.zoom]") == [-1, 1]
    keys.press("Tab")
    keys.type("matrix")
    keys.press("Enter")
    assert map.selected == FILMS[1]
    second = map.listed[1]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    assert map.selected == second


def test_search_is_loose_and_reaches_every_result(map, run):
    films = {"the matrix": 1, "matrix reload": 0, "leon": 3, "toy story 1995": 5, "walle": 7}
    for typed, film in films.items():
        map.page.fill("#search", typed)
        assert map.listed[0] == FILMS[film] == run.names[run.find(typed)]
    map.page.fill("#search", "learning")
    assert map.page.inner_text("#heading") == "83 found" and len(set(map.listed)) == 83
    last = map.listed[-1]
    map.page.locator("#list button").last.click()
    assert map.selected == last
    map.page.click("#back")
    assert len(map.listed) == 83


def test_the_address_keeps_the_selection_and_the_view(map, visit):
    map.page.click("text=PCA, 3D")
    map.page.select_option("#colouring", "Mistakes")
    map.page.click("#legend button")
    map.page.fill("#search", "计算机")
    map.page.keyboard.press("Enter")
    map.page.click("#zoom-in")
    map.page.wait_for_url("**/*zoom=*")
    seen = "[state.selected, state.view.name, state.colouring.title, state.only, state.zoom]"
    expected, sent = map.read(seen), Map(visit(map.page.url))
    map.page.reload()
    assert expected[1:] == ["pca_3d", "Mistakes", [0], 1.6]
    assert map.read(seen) == sent.read(seen) == expected and sent.selected == NAMES[1]
    broken = Map(visit(map.page.url.partition("#")[0] + "#select=%&zoom=-3&x=NaN&view=z&only=q"))
    assert broken.read(seen) == [-1, "tsne_2d", "True class", [], 1]


def test_the_legend_explains_and_filters(map, run):
    titles = map.page.locator("#colouring option").all_inner_texts()
    assert titles == ["True class", "Predicted class", "Mistakes", "Cluster"]
    map.page.select_option("#colouring", "Mistakes")
    assert "predicted class is wrong" in map.page.inner_text("#meaning")
    map.page.click("#legend >> text=wrong")
    truth = dict(zip(run.names, run.data["labels"], strict=True))
    wrong = {a["input"] for a in run.predict() if a["label"] != run.classes[truth[a["input"]]]}
    assert wrong and set(map.read("scene.shown.map((i) => data.names[i])")) == wrong
    map.page.click("#legend >> text=wrong")
    assert map.read("scene.shown.length") == len(NAMES)


def test_the_hint_says_what_a_drag_does_and_the_tooltip_leaves_with_the_pointer(map):
    page = map.page
    page.mouse.move(*map.on_screen(map.dot(HOSTILE)))
    assert page.inner_text("#tooltip").startswith(f"{HOSTILE}\nTrue class: 0")
    page.mouse.move(2, 2)
    assert page.is_hidden("#tooltip") and page.inner_text("#hint").startswith("Drag to move")
    page.click("text=PCA, 3D")
    yaw = map.read("state.yaw")
    map.drag(60, 0)
    assert page.inner_text("#hint").startswith("Drag to rotate")
    assert map.read("state.yaw") > yaw and map.read("state.x") == 0


def test_a_long_mistake_can_be_read_to_its_end(train, visit):
    tail = " and so on" * 80 + "<br /><br /><b>The end</b>"
    texts = [(x + tail, y if row % 5 else "c0") for row, (x, y) in enumerate(reviews())]
    run = train("model=embedding_bag", *reviews_file(texts))
    page = visit(embedlab.write_report(run.folder), PHONE)
    mistake = page.locator("details").first
    assert mistake.inner_text().split()[-2] in ("and", "so", "on")
    mistake.locator("summary").click()
    assert mistake.inner_text().endswith("so on\n<b>The end</b>")


def test_tables_sort_and_the_copied_command_trains_the_winner(visit):
    sweep = embedlab.sweep(*CPU, *SMALL, "model.hidden=4,16,128", "model.lr=0.1,1e-3")
    page = visit(embedlab.write_report(sweep.folder))

    def sorted_by(heading, column):
        page.click(f"th >> text={heading}")
        return page.locator(f".sortable td:nth-child({column})").all_inner_texts()[::2]

    assert sorted_by("model.hidden", 3) == ["4", "16", "128"]
    assert sorted_by("model.hidden", 3) == ["128", "16", "4"]
    assert sorted_by("model.lr", 4)[0] == "0.001"
    page.click("text=Copy")
    page.wait_for_selector("text=Copied")
    _, *command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert main([*command, "output_dir=again"]) == 0
    assert embedlab.load("again").metrics["val"] == sweep.rows[0]["val"]


def test_no_page_is_wider_than_a_phone(run, train, visit):
    search = embedlab.tune(*CPU, *SMALL, "trials=3", "final_runs=2")
    compared = [run.folder, search.winner.folder]
    sweep = embedlab.sweep(*CPU, *SMALL, "model.hidden=2,4", "model.dropout=0,0.5")
    table = embedlab.reproduce("table=gcn_table2", "rows=GCN", "runs=1", *CPU, *SMALL)
    others = train("model=ease", data=tastes()), train("model=embedding_bag", *reviews_file())
    for folder in (compared, *(each.folder for each in (run, search, sweep, table, *others))):
        page = visit(embedlab.write_report(folder, out="page"), PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
