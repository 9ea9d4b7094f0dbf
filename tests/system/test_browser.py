import shutil

import pytest

import embedlab
from support import communities

pytestmark = pytest.mark.system


def test_the_map_works_offline_in_chromium(train):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    from playwright.sync_api import sync_playwright

    data = communities(120)
    data.names = ["</script><img src=x onerror=alert(1)>", "计算机视觉", *map(str, range(2, 120))]
    run = train(data=data)
    address = embedlab.write_report(run.folder, data.names[:2], tsne_3d=True).as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        troubles = []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: troubles.append(what))
        page.goto(address)

        for view in page.locator("#views button").all():
            view.click()
            labels = page.evaluate("state.labels")
            assert len(labels) >= 30 and data.names[1] in [label["text"] for label in labels]
            for number, a in enumerate(labels):
                assert all(
                    abs(a["x"] - b["x"]) > a["w"] + b["w"] or abs(a["y"] - b["y"]) > 16
                    for b in labels[:number]
                )
        assert page.locator("#views button").count() == 4

        page.fill("#search", "</SCRIPT")
        page.click("#list button")
        assert page.inner_text("#heading") == f"Nearest to {data.names[0]}"
        assert page.locator("#list span").all_inner_texts() == [
            a["name"] for a in run.similar(data.names[0])
        ]

        page.click("#views button")
        spot = page.evaluate("({x: xs[5], y: ys[5]})")
        page.hover("canvas", position=spot)
        assert page.evaluate("state.hovered") == 5
        page.click("canvas", position=spot)
        assert page.evaluate("state.selected") == 5 and not troubles
