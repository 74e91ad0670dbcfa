import io
import itertools
import shutil

import pandas as pd
import PIL.Image
import pytest

from uiebench.results import read_table

pytestmark = pytest.mark.needs("chromium", "playwright")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the page as someone who was mailed it would: alone, and offline."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("requestfailed", lambda request: faults.append(request.url))

    def opened(folder):
        page.goto(shutil.copy(folder / "index.html", tmp_path / "mailed.html").as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def names(table):
    return [name.removesuffix("†") for name in table.locator("tbody td:first-child").all_text_contents()]


def test_a_leaderboard_sorts_both_ways(visit, report):
    table = visit(report).locator("#leaderboards table").first
    rows = read_table(report, "leaderboard.csv").query("primary").sort_values("mean")
    table.get_by_role("button", name="Enhancer").click()
    assert names(table) == ["murky", "raw", "same", "sharp"]
    table.get_by_role("button", name="mIoU").click()
    assert names(table) == rows["enhancer"].tolist()[::-1]
    table.get_by_role("button", name="mIoU").click()
    assert names(table) == rows["enhancer"].tolist()


def test_dragging_the_slider_changes_what_is_shown(visit, report):
    page = visit(report)
    stage = page.locator("#slider-stage")
    stage.scroll_into_view_if_needed()
    before, box = stage.screenshot(), stage.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 5, box["y"] + box["height"] / 2)
    page.mouse.up()
    assert float(page.locator("#slider-position").input_value()) == pytest.approx(20, abs=3)
    assert stage.screenshot() != before
    page.locator("#slider-arm").select_option("murky")
    assert page.locator("#slider-right").text_content().startswith("murky, mIoU")


def test_every_figure_is_inside_the_page(visit, report):
    widths = visit(report).locator("img").evaluate_all("images => images.map(each => each.naturalWidth)")
    assert len(widths) == len(list(report.glob("figures/**/*.png")))
    assert min(widths) > 0


def test_odd_names_stay_text(visit, odd_report, odd_names):
    page = visit(odd_report)
    shown = names(page.locator("#leaderboards table").first)
    assert set(odd_names[:-1]) <= set(shown)
    assert set(odd_names[:-1]) <= set(page.locator("#slider-arm option").all_text_contents())
    assert page.locator("b", has_text="a_b").count() == 0
    assert "The loss became NaN." in page.locator("#failures").text_content()


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_tables_figures_and_the_suite_download(visit, report):
    page = visit(report)
    assert page.locator("table").count() == page.locator("a[download$='.csv']").count()
    assert page.locator("table").count() == page.locator("a[download$='.tex']").count()
    assert page.locator("img").count() == page.locator("figure a[download]").count()
    verdicts, stem = page.locator("#leaderboards"), "leaderboard--scenes--net--retrain"

    name, content = downloaded(page, verdicts.get_by_role("link", name="CSV").first)
    shown = pd.read_csv(io.BytesIO(content)).set_index("Enhancer")
    rows = read_table(report, "leaderboard.csv").query("primary").set_index("enhancer").loc[shown.index]
    assert name == f"{stem}.csv"
    for title, column in {"mIoU %": "mean", "mIoU % (std)": "std", "95% interval (low)": "ci_low"}.items():
        assert list(shown[title]) == pytest.approx(list(100 * rows[column]), abs=0.0051, nan_ok=True)

    in_the_folder = (report / f"paper/tables/{stem}.tex").read_bytes()
    assert downloaded(page, verdicts.get_by_role("link", name="LaTeX").first) == (
        f"{stem}.tex",
        in_the_folder,
    )
    name, content = downloaded(page, verdicts.get_by_role("link", name="image"))
    assert content == (report / "figures" / name).read_bytes()
    name, content = downloaded(page, page.locator("#pictures").get_by_role("link", name="image").first)
    assert (name[-4:], PIL.Image.open(io.BytesIO(content)).format) == (".jpg", "JPEG")
    suite = downloaded(page, page.get_by_role("link", name="the suite"))
    assert suite == ("my suite.yaml", "datasets: [synthetic]  # 水\n".encode())


def test_it_leads_nowhere_outside_itself(visit, report):
    page = visit(report)
    assert page.locator("a:not([href^='#'], [href^='data:'])").count() == 0
    assert not any(part in page.locator("main").inner_text() for part in ("figures/", "tables/", ".json"))
    assert page.locator("#reproduce pre").first.text_content().startswith("pip install")


def test_after_back_the_menus_name_the_picture_that_is_shown(visit, report, tmp_path):
    page = visit(report)
    assert page.locator("#slider path").count() == 0

    def seen():
        menus = [page.locator(f"#slider-{name}").input_value() for name in ("arm", "scene")]
        picture = page.locator("#slider-after image").get_attribute("href")
        return (
            *menus,
            page.locator("#slider-right").text_content(),
            picture,
            page.locator("#slider path").count(),
        )

    first = seen()
    page.locator("#slider-arm").select_option("murky")
    page.locator("#slider-scene").select_option(index=2)
    page.locator("#slider-labels").check()
    chosen = seen()
    assert all(one != other for one, other in zip(first, chosen, strict=True))
    (tmp_path / "other.html").write_text('<link rel="icon" href="data:,">Elsewhere')
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert seen() == chosen


def test_each_enhancer_has_its_worst_image_and_choosing_it_keeps_the_enhancer(visit, report):
    page, gains = visit(report), read_table(report, "tables/per_image.csv")
    for arm in ("same", "murky"):
        worst = gains[gains["enhancer"] == arm].nsmallest(1, "gain").iloc[0]
        page.locator("#slider-arm").select_option(arm)
        page.locator("#slider-scene").select_option(
            f"Most hurt, {100 * worst['gain']:+.1f}: {worst['image']}"
        )
        assert page.locator("#slider-right").text_content().startswith(f"{arm},")
    for overlay in ("labels", "predictions"):
        page.locator(f"#slider-{overlay}").check()
    assert all(page.locator(f"#slider-after path.{kind}").count() for kind in ("label", "prediction"))


def test_the_names_of_boxes_do_not_overprint(visit, odd_report):
    page, named = visit(odd_report), 0
    page.set_viewport_size({"width": 390, "height": 844})
    page.locator("#slider-predictions").check()
    for index in range(page.locator("#slider-scene option").count()):
        page.locator("#slider-scene").select_option(index=index)
        boxes = page.locator("#slider-after text").evaluate_all(
            "all => all.map(each => each.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
        )
        named += len(boxes)
        for a, b in itertools.combinations(boxes, 2):
            assert min(a[2], b[2]) - max(a[0], b[0]) < 0.5 or min(a[3], b[3]) - max(a[1], b[1]) < 0.5
    assert named > 8


def test_on_a_phone_the_answer_menus_intervals_and_verdicts_are_on_the_screen(visit, report):
    page = visit(report)
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    advice = page.locator(".advice").bounding_box()
    assert advice["y"] + advice["height"] < 844
    parts = page.locator("nav a, select, [data-title='95% interval']:visible, [data-title=Verdict]:visible")
    rights = parts.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert len(rights) > 15
    assert max(rights) <= 390
    # A plot's labels are 8.5 points at 200 dots an inch.
    scales = page.locator("img[src^='data:image/png']").evaluate_all(
        "all => all.map(i => i.width / i.naturalWidth)"
    )
    assert min(scales) * 8.5 * 200 / 72 > 10
