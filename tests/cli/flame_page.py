"""Uses flame graphs in Chromium. flame.bats writes them into the current folder."""
import json
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from chromium import NEXT_FRAME, Chromium  # noqa: E402

tab = Chromium()
unittest.addModuleCleanup(tab.close)


def text(selector: str) -> str:
    return " ".join(tab.texts(selector))


def tooltip(row: int, across: float) -> str:
    tab.mouse("Moved", tab.box(row, across))
    return text("#tooltip:not([hidden])")


def zoom(row: int, across: float) -> None:
    tab.drag(tab.box(row, across), tab.box(row, across))


def colour(row: int, across: float) -> list[int]:
    """At the top edge of a box, which has no letters."""
    return list(tab.evaluate(f"""(canvas => [...canvas.getContext("2d").getImageData(
        {across} * canvas.width, {20 * row + 1}, 1, 1).data])(document.querySelector("#graph"))"""))


def rows_of(title: str) -> str:
    sections = tab.texts("section")
    number = [section.startswith(title) for section in sections].index(True) + 1
    return f"section:nth-of-type({number}) .value"


def values(title: str) -> list[str]:
    return tab.texts(rows_of(title))


def link() -> str:
    tab.evaluate(NEXT_FRAME)
    tab.evaluate(NEXT_FRAME)
    return str(tab.evaluate("location.hash"))


def back() -> None:
    link()
    tab.evaluate("new Promise(done => { addEventListener('popstate', done); history.back() })")


def labels_of_boxes() -> list[str]:
    """What is written on the graph when it is drawn again."""
    return list(tab.evaluate("""(() => {
        const texts = [], pen = document.querySelector("#graph").getContext("2d");
        pen.fillText = text => texts.push(text);
        document.querySelector("#scroller").dispatchEvent(new Event("scroll"));
        return texts;
    })()"""))


class Page(unittest.TestCase):
    def open(self, name: str, fragment: str = "") -> None:
        tab.requests.clear()
        tab.problems.clear()
        tab.open(Path(name), fragment)

    def tearDown(self) -> None:
        self.assertEqual(tab.problems, [])
        self.assertEqual([url for url in tab.requests if not url.startswith("file:")], [])

    def test_boxes_follow_weights_and_events_stay_apart(self) -> None:
        self.open("known.html")
        self.assertIn("cpu-clock · 1.00 s · 501 samples", text("#summary"))
        self.assertIn("heavy Total 500 ms, 50.0%, 1 sample", tooltip(2, 0.49))
        self.assertIn("parse Total 400 ms, 40.0%, 400 samples Self 300 ms", tooltip(2, 0.51))
        self.assertIn("tenant acme (75.0%), globex (25.0%)", tooltip(2, 0.51))
        self.assertEqual(tooltip(3, 0.7), "")
        tab.evaluate("const field = document.querySelector('#event'); field.selectedIndex = 1;"
                     "field.dispatchEvent(new Event('change'))")
        self.assertIn("load Total 70 faults, 100%", tooltip(2, 0.5))

    def test_click_zooms_and_back_returns(self) -> None:
        self.open("known.html")
        zoom(2, 0.6)
        self.assertIn("parse Total 400 ms", tooltip(2, 0.01))
        self.assertIn("main Total 1.00 s", tooltip(1, 0.5))
        self.assertIn("alloc Total 100 ms, 10.0%", tooltip(3, 0.24))
        self.assertEqual(values("tenant"), ["acme 75.0%", "globex 25.0%"])
        tab.evaluate(NEXT_FRAME)
        tab.evaluate("new Promise(done => { addEventListener('popstate', done); history.back() })")
        self.assertIn("heavy", tooltip(2, 0.01))

    def test_keys_move_and_zoom(self) -> None:
        self.open("known.html")
        for key in "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter":
            tab.press(key)
        self.assertEqual(text("#chips"), "in parse")
        tab.press("Escape")
        self.assertEqual(text("#chips"), "in main")

    def test_search_counts_a_sample_once(self) -> None:
        self.open("known.html")
        unmarked = colour(3, 0.55)
        tab.click("#search")
        tab.type("alloc")
        self.assertEqual(text("#matched"), "20.0% matched")
        self.assertEqual(colour(3, 0.55), colour(3, 0.95))
        self.assertNotIn(colour(3, 0.55), [unmarked, colour(2, 0.55)])
        tab.type("|parse")
        self.assertEqual(text("#matched"), "50.0% matched")
        tab.press("Escape")
        tab.click("#search")
        tab.type("sort(")
        self.assertEqual(text("#matched"), "10.0% matched")

    def test_inverting_starts_from_the_leaves(self) -> None:
        self.open("known.html")
        tab.click("#invert")
        self.assertIn("alloc Total 200 ms", tooltip(1, 0.9))
        self.assertIn("main Total 500 ms", tooltip(2, 0.1))

    def test_labels_filter_and_group(self) -> None:
        self.open("known.html")
        self.assertEqual(values("tenant"), ["(none) 50.0%", "acme 30.0%", "globex 20.0%"])
        tab.click(".value", "globex")
        self.assertIn("200 ms · 200 samples", text("#summary"))
        self.assertEqual(values("functions"), ["alloc 100%"])
        tab.click(".value", "acme")
        self.assertIn("500 ms · 500 samples", text("#summary"))
        tab.click(".value", "worker")
        self.assertIn("100 ms · 100 samples", text("#summary"))
        tab.click("#reset")
        tab.click("h2 button")
        self.assertIn("tenant=acme Total 300 ms", tooltip(1, 0.6))
        self.assertIn("parse Total 300 ms", tooltip(3, 0.6))

    def test_the_strip_chooses_a_time(self) -> None:
        self.open("known.html")
        tab.drag(tab.moment(0.2), tab.moment(0.8))
        self.assertEqual(values("tenant"), ["globex 100%"])
        self.assertIn("200 ms", text("#summary"))
        tab.click("#chips button")
        self.assertIn("1.00 s", text("#summary"))

    def test_view_options_set_the_first_view(self) -> None:
        self.open("viewed.html")
        self.assertIn("tenant=acme Total 300 ms", tooltip(1, 0.1))
        self.assertIn("alloc Total 200 ms", tooltip(2, 0.9))

    def test_the_theme_follows_the_system_and_the_button(self) -> None:
        self.open("known.html")
        light = colour(1, 0.5)
        tab.click("#theme")
        dark = colour(1, 0.5)
        self.assertLess(sum(dark), sum(light))
        tab.call("Emulation.setEmulatedMedia",
                 features=[{"name": "prefers-color-scheme", "value": "dark"}])
        self.addCleanup(tab.call, "Emulation.setEmulatedMedia", features=[])
        self.open("known.html")
        self.assertEqual(colour(1, 0.5), dark)

    def test_awkward_names_stay_text(self) -> None:
        name = r'</script><img src=x onerror=alert(1)> & "é" \x1b\xc3'
        self.open("awkward.html")
        self.assertIn(f"{name} Total", tooltip(2, 0.1))
        self.assertEqual(values("<b>key"), [f"{name} 75.0%", "(none) 25.0%"])
        self.assertIn(r"a <&\x01 \xe2\x82 75.0%", values("thread name"))
        self.assertEqual(tab.texts("img, b"), [])
        self.open("awkward.svg")
        self.assertEqual(tab.texts("parsererror, script, img"), [])
        self.assertIn(f"{name} (3.00 ms, 75.00%)", tab.texts("title"))

    def test_the_picture_has_the_same_figures(self) -> None:
        self.open("known.svg")
        self.assertEqual(tab.texts("title")[:5], [
            "all (1.00 s)", "main (1.00 s, 100.00%)", "heavy (500 ms, 50.00%)",
            "parse (400 ms, 40.00%)", "sort(int) (100 ms, 10.00%)"])
        self.assertAlmostEqual(tab.area("g rect", 3)["width"] / tab.area("g rect")["width"], 0.4, 2)

    def test_a_comparison_colours_what_is_beyond_noise(self) -> None:
        self.open("diff.html")
        self.assertRegex(tooltip(2, 0.1), r"^grows Old 5.00 s.* New 5.40 s.* Cost \+8.0% Module")
        self.assertRegex(tooltip(2, 0.7), r"^wavers .* Cost \+4.0%, within noise")
        self.assertRegex(tooltip(2, 0.99), r"^leaves .* Cost gone Module")
        grown, same, gone = (colour(2, across) for across in (0.1, 0.7, 0.99))
        self.assertGreater(grown[0] - grown[2], 40)
        self.assertLess(abs(same[0] - same[2]), 15)
        self.assertGreater(gone[2] - gone[0], 40)
        self.open("diff.svg")
        self.assertEqual(tab.evaluate("[...document.querySelectorAll('g rect')].slice(2)"
                                      ".map(box => box.getAttribute('fill').slice(4, -5))"),
                         ["5,85%", "212,8%", "212,85%"])

    def test_the_page_and_the_table_agree_on_noise(self) -> None:
        for by in "cost", "share":
            self.open(f"{by}.html")
            rows = json.loads(Path(f"{by}.json").read_text())["events"][0]["rows"]
            self.assertGreater(len({row["verdict"] for row in rows}), 1)
            widths = {row["keys"]["sym"]: float(row["old"][by] + row["new"][by]) for row in rows}
            left = 0.0
            for row in sorted(rows, key=lambda row: -widths[row["keys"]["sym"]]):
                name = row["keys"]["sym"]
                said = tooltip(1, (left + widths[name] / 2) / sum(widths.values()))
                left += widths[name]
                self.assertTrue(said.startswith(f"{name} "), said)
                self.assertEqual("within noise" in said, row["verdict"] == "noise", said)

    def test_m_goes_through_the_choices_of_frames(self) -> None:
        self.open("managed.html")
        summary, shown = text("#summary"), []
        for _ in range(4):
            tab.evaluate("var search = document.querySelector('#search'); search.value = '^work$';"
                         "search.dispatchEvent(new Event('input'))")
            shown.append((tab.evaluate("document.querySelector('#frames').value"),
                          text("#matched").startswith("0")))
            self.assertEqual(text("#summary"), summary)
            tab.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'm'}))")
        self.assertEqual(shown, [("mixed frames", False), ("all frames", False),
                                 ("native frames", True), ("managed frames", False)])

    def test_boxes_keep_the_informative_end_of_a_name(self) -> None:
        self.open("names.html")
        labels = labels_of_boxes()
        for name in "reindex", "compact", "__introsort_loop":
            self.assertEqual(sum(name in label for label in labels), 1, labels)

    def test_a_comparison_ranks_the_panel_by_change(self) -> None:
        self.open("diff.html")
        self.assertEqual(values("functions"), [
            "grows 5.00 s → 5.40 s, +8.0%", "leaves 300 ms → 0 ns, gone",
            "wavers 3.00 s → 3.12 s, +4.0%, within noise"])

    def test_a_link_fits_another_export_or_says_that_it_does_not(self) -> None:
        self.open("known.html")
        zoom(2, 0.6)
        tab.click(".value", "globex")
        fragment = link()
        self.open("later.html", fragment)
        self.assertEqual((text("#chips"), text("#notice")), ("tenant=globex in parse", ""))
        self.assertIn("· 7 samples", text("#summary"))
        self.open("names.html", fragment)
        self.assertIn("lacks parse, label:tenant=globex", text("#notice"))

    def test_pruning_changes_no_cost_and_the_filters_are_stated(self) -> None:
        self.open("pruned.html")
        self.assertEqual(values("functions"), ["heavy 50.0%", "parse 30.0%", "alloc 20.0%"])
        self.assertEqual(text("#filters"), "Exported with --where comm!=x --percent-limit 25")
        self.assertIn("Narrower boxes", tooltip(1, 0.9))

    def test_the_keyboard_reaches_everything(self) -> None:
        self.open("known.html")
        tab.evaluate("document.querySelector('#strip').focus()")
        tab.press("ArrowRight")
        self.assertRegex(text("#chips"), r"^0\.0+ s to ")
        tab.press("Escape")
        tab.press("ArrowDown")
        tab.evaluate("document.querySelector('#graph').focus()")
        tab.press("ArrowDown")
        self.assertEqual(tab.evaluate("getComputedStyle(document.activeElement).outlineStyle"),
                         "solid")
        tab.evaluate("[...document.querySelectorAll('.value')]"
                     ".find(row => row.title === 'worker').focus()")
        self.assertEqual(text("#tooltip:not([hidden])"), "")
        for _ in range(2):
            tab.evaluate("document.activeElement.click()")
            self.assertEqual(tab.evaluate("document.activeElement.title"), "worker")
        self.assertIn("501 samples", text("#summary"))
        tab.press("/")
        tab.press("Escape")
        self.assertEqual(tab.evaluate("document.activeElement.id"), "graph")

    def test_back_undoes_a_search_and_nothing_else(self) -> None:
        self.open("known.html")
        zoom(2, 0.6)
        link()
        zoom(2, 0.6)
        tab.click("#search")
        for letter in "all":
            tab.type(letter)
            link()
        back()
        self.assertEqual((text("#chips"), text("#matched")), ("in parse", ""))
        back()
        self.assertIn("Click a box", text("#chips"))

    def test_text_is_not_a_pattern_and_enter_goes_to_a_match(self) -> None:
        self.open("names.html")
        tab.click("#search")
        tab.type("operator()")
        self.assertEqual(text("#matched"), "1.0% matched")
        tab.press("Enter")
        self.assertEqual(text("#chips"), "in Less::operator()(int)")

    def test_narrower_boxes_open_and_a_double_click_zooms_once(self) -> None:
        self.open("wide.html")
        self.assertIn("Narrower boxes", tooltip(2, 0.9))
        zoom(2, 0.9)
        self.assertRegex(tooltip(2, 0.01), r"^tiny\d+ Total 1.00 ms")
        self.open("known.html")
        for clicks in 1, 2:
            tab.mouse("Pressed", tab.box(3, 0.55), clicks)
            tab.mouse("Released", tab.box(3, 0.55), clicks)
        self.assertEqual(text("#chips"), "in alloc")

    def test_the_tooltip_is_whole_follows_scrolling_and_answers_a_tap(self) -> None:
        self.open("wide.html")
        self.assertIn("long" * 200, tooltip(2, 0.1))
        self.assertIn("deep5 ", tooltip(7, 0.1))
        tab.evaluate("document.querySelector('#scroller').scrollTop = 200")
        tab.evaluate(NEXT_FRAME)
        self.assertIn("deep15 ", text("#tooltip:not([hidden])"))
        self.open("known.html")
        tab.tap(tab.box(2, 0.6))
        self.assertIn("parse Total", text("#tooltip:not([hidden])"))
        self.assertIn("Click a box", text("#chips"))

    def test_the_theme_survives_a_reload_and_a_phone_needs_no_sideways_scrolling(self) -> None:
        self.open("known.html")
        tab.click("#theme")
        self.open("known.html", link())
        self.assertEqual(tab.evaluate("document.documentElement.className"), "dark")
        tab.click(".value", "(none)")
        self.assertIn("· 1 sample ·", text("#summary") + " ·")
        tab.call("Emulation.setDeviceMetricsOverride", width=320, height=600, deviceScaleFactor=1,
                 mobile=False)
        self.addCleanup(tab.call, "Emulation.clearDeviceMetricsOverride")
        self.open("diff.html")
        self.assertLessEqual(tab.evaluate("document.documentElement.scrollWidth"), 320)

    def test_the_timeline_filters_by_thread_and_time(self) -> None:
        self.open("known.html")
        tab.click("#timeline summary")
        tab.evaluate(NEXT_FRAME)
        tab.click("#threads button")
        self.assertRegex(text("#chips"), r"^tid=\d+$")
        tab.click("#reset")
        area = tab.area("#tracks")
        tab.drag(*[(area["x"] + across * area["width"], area["y"] + 20) for across in (0.2, 0.8)])
        self.assertEqual(values("tenant"), ["globex 100%"])

    def test_an_empty_profile_says_so(self) -> None:
        self.open("empty.html")
        self.assertIn("0 samples", text("#summary"))
        tab.click("#warnings summary")
        tab.evaluate(NEXT_FRAME)
        self.assertIn("there are no samples", text("#warnings"))

    @unittest.skipUnless(Path("real.html").exists(), "needs permission to sample")
    def test_a_real_profile_has_lines_and_the_totals_of_the_report(self) -> None:
        self.open("real.html")
        event = json.loads(Path("real.json").read_text())["events"][0]
        self.assertIn(f"· {event['samples']:,} samples", text("#summary"))
        for row in event["rows"]:
            lacking = "(unread)" if "labels_unread" in row else "(none)"
            tab.click(rows_of("tenant"), row["keys"]["label:tenant"] or lacking)
            self.assertIn(f"· {row['samples']:,} sample", text("#summary"))
            tab.click("#reset")
        self.assertRegex(" ".join(tooltip(row, 0.3) for row in range(8)),
                         r"handle_request Total [^/]*Module shop Source \S*/shop.c:\d+")


if __name__ == "__main__":
    unittest.main()
