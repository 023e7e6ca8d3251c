"""The dashboard and the report, in a real browser."""

import itertools
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.stack import EMULANT, find_program, wait_until
from tests.support import UNIT_SQUARE, Api, StudyApi, emulant, latin_hypercube, require_programs, uniform

HOSTILE = "<img src=x onerror=alert(1)> '\"</script> $(id)"
QUICK = {"surrogate": {"kind": "bsvr"}, "sampling": {"criterion": "space_filling"}}

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    require_programs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"))


@pytest.fixture
def page(browser):
    """Whatever a test does, nothing may go wrong in the console, and no other host may be asked."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.errors, hosts = [], set()
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url)))
        yield page
        assert page.errors == []
        assert hosts <= {"127.0.0.1"}


def wave(x1, x2):
    return np.sin(6 * x1) + x2**2


def settled(page):
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.get_by_text("Computing…")).to_have_count(0)


def traces(page, label):
    return page.get_by_role("img", name=label).first.evaluate("plot => plot.data")


def assert_shows(text, estimate):
    """Each number agrees to its last digit, and that digit is within the interval's reach."""
    shown = re.findall(r"-?[\d.]+(?:e[-+]\d+)?", text)[:3]
    width = max(estimate["upper"] - estimate["lower"], 1e-5 * abs(estimate["value"]))
    assert [float(number) for number in shown] == pytest.approx(list(estimate.values()), abs=width / 19)
    assert len(shown[0].lstrip("-0.").partition("e")[0]) <= np.log10(abs(estimate["value"]) / width + 1) + 4


def assert_estimates_match(page, study, output="y"):
    cells = page.get_by_role("region", name="Estimates").locator("tbody tr").first.locator("td").all_inner_texts()
    moments = study.get("/moments")["outputs"][output]
    for text, name in zip(cells[1:], ("mean", "std", "skewness", "kurtosis"), strict=False):
        assert_shows(text, moments[name])


def test_a_study_is_created_with_the_keyboard_and_its_lines_work(page, server, tmp_path):
    page.goto(f"{server.url}/#/new")
    page.get_by_label("Input", exact=True).focus()
    for typed in ("ControlOrMeta+a", HOSTILE, "Tab", "n", "Tab", "2,5", "Tab", "0.5"):
        page.keyboard.press(typed) if typed in ("ControlOrMeta+a", "Tab", "n") else page.keyboard.insert_text(typed)
    expect(page.get_by_text("Mean 2.5, standard deviation 0.5")).to_be_visible()
    (density,) = traces(page, "density")
    assert max(density["y"]) == pytest.approx(1 / (0.5 * np.sqrt(2 * np.pi)), rel=1e-3)
    page.get_by_label("Name").fill("typed")
    page.get_by_label("Budget").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("0 of 5 runs")).to_be_visible()

    curl, python, run, _ = page.locator("pre").all_inner_texts()
    assert '"number":1' in subprocess.check_output(
        curl.splitlines()[0], shell=True, text=True, stderr=subprocess.DEVNULL
    )
    study = StudyApi(api := Api(server.url), api.call("GET", "/v1/studies/typed"))
    assert study.names == [HOSTILE]
    tell = curl.splitlines()[1].replace("ID", study.get("/runs")["runs"][0]["id"]).replace("VALUE", "1")
    subprocess.run(tell, shell=True, check=True, capture_output=True)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download typed.toml").click()
    download.value.save_as(tmp_path / "typed.toml")
    (tmp_path / "solver").write_text('#!/bin/sh\necho "y = $1"')
    (tmp_path / "solver").chmod(0o755)
    assert emulant(*run.split()[1:], "--max-runs", 1, cwd=tmp_path).returncode == 0
    subprocess.run([EMULANT[0], "-c", python.replace("...", "value")], check=True, capture_output=True)
    expect(page.get_by_text("5 of 5 runs")).to_be_visible()
    settled(page)
    assert page.locator("main img").count() == 0
    expect(page.locator(".xtitle", has_text="<img src=x").first).to_be_visible()


def test_a_table_becomes_a_study(page, server, tmp_path):
    a, b, c = np.random.default_rng(0).random((3, 30))
    lines = [f"{n};{x:.6f};{y:.6f};{z:.6f};{x + 2 * y:.6f}" for n, (x, y, z) in enumerate(zip(a, b, c, strict=True))]
    (tmp_path / "runs.csv").write_text("\n".join(["run;a;b;spare;y", *lines]).replace(".", ","))
    page.goto(f"{server.url}/#/new")
    page.get_by_label("Dakota table").set_input_files(tmp_path / "runs.csv")
    page.get_by_role("combobox", name="spare").select_option("leave out")
    expect(page.get_by_label("Input", exact=True)).to_have_count(2)
    page.get_by_label("Name").fill("uploaded")
    page.get_by_role("button", name="Create the study").click()
    settled(page)
    study = StudyApi(api := Api(server.url), api.call("GET", "/v1/studies/uploaded"))
    assert (study.names, study.counts()["completed"]) == (["a", "b"], 30)
    assert_estimates_match(page, study)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_bytes() == api.http.get(f"{study.path}/runs?format=csv").content


def test_an_open_page_follows_a_study_without_a_fit_for_each_tell(page, server):
    study = Api(server.url).create(budget=28, **QUICK)
    study.rounds(20, wave)
    fits = set()
    page.on("response", lambda reply: "/moments" in reply.url and fits.add(reply.json()["runs"]))
    page.goto(f"{server.url}/#/studies/{study.name}")
    settled(page)
    for count in range(21, 29):
        (run,) = study.ask()
        study.answer([run], wave)
        expect(page.locator("#progress")).to_contain_text(f"{count} of 28")
    expect(page.get_by_text("From 28 runs")).to_be_visible()
    settled(page)
    assert len(fits) <= 3 and not fits & {21, 22, 23, 24}

    assert_estimates_match(page, study)
    model = study.get("/model")["outputs"]["y"]
    expect(page.locator("#verdict")).to_have_text(model["verdict"])
    assert traces(page, "Held-out")[1]["y"] == model["held_out"]["predicted"]
    assert traces(page, "Probability density")[0]["y"] == study.get("/distribution")["pdf"]
    assert sorted(traces(page, "Sobol indices")[1]["x"]) == sorted(study.sobol()[1])
    curve = traces(page, "The response along")[2]
    np.testing.assert_allclose(curve["y"], wave(np.array(curve["x"]), 0.5), atol=0.02)
    assert traces(page, "Mean against")[2]["x"] == [step["runs"] for step in study.get("/history")["history"]]
    page.get_by_label("Threshold").fill("1,2")
    page.keyboard.press("Enter")
    expect(page.locator("output strong")).to_be_visible()
    assert_shows(page.locator("output").inner_text(), study.get("/probability", above=1.2)["probability"])
    assert page.locator(".plot:visible").count() == page.locator(".xtitle").count() == page.locator(".ytitle").count()


def test_open_intervals_are_infinite_in_tables_and_hatched_in_figures(page, server):
    study = Api(server.url).create(outputs=[{"name": "f", "size": 2}], surrogate={"kind": "pce"})
    x = np.array(list(itertools.product([0, 1], [0, 0.3, 0.7, 1])))
    study.tell_table(x, f=x @ [[1, 0], [2, 1]] + 5)
    page.goto(f"{server.url}/#/studies/{study.name}")
    settled(page)
    expect(page.get_by_role("region", name="Estimates")).to_contain_text(re.compile(r"6\.5-∞ to ∞0\.645\d0 to ∞"))
    expect(page.get_by_text("Each interval spans 0 to 1")).to_be_visible()
    assert traces(page, "The field")[1]["showlegend"]
    for label in ("The response along", "Mean against", "Standard deviation against"):
        shaded, hatched, line = traces(page, label)
        assert shaded["x"] == [] and hatched["showlegend"] and set(line["x"]) <= set(hatched["x"])


def test_a_report_shows_point_masses_and_the_models_of_steps(page, server, tmp_path):
    study = Api(server.url).create(outputs=["gap", "flag", "jump", "fixed"], surrogate={"kind": "pce"})
    a, b = (x := latin_hypercube(UNIT_SQUARE, 20)).T
    study.tell_table(x, gap=np.maximum(a - b, 0), flag=1.0 * (a > b), jump=a + b + 9 * (a > 0.5), fixed=0 * a)
    assert emulant("report", study.name, tmp_path / "report.html", "--url", server.url).returncode == 0
    page.goto((tmp_path / "report.html").as_uri())
    settled(page)
    density, stems = traces(page, "Probability density")
    assert (stems["x"], stems["text"]) == ([0], ["0.5"])
    assert np.trapezoid(density["y"], density["x"]) == pytest.approx(0.5, abs=0.01)
    page.get_by_label("Threshold").fill("0")
    for side, answer in (("below", "under 0.001"), ("above", "about 0.5")):
        page.get_by_label("Probability of a value").select_option(side)
        expect(page.locator("output strong")).to_have_text(answer)

    def choose(output):
        page.get_by_role("combobox", name="Output").select_option(output)
        expect(page.locator(".ytitle", has_text=f"mean of {output}")).to_be_visible()

    choose("flag")
    chances = [mass["probability"] for mass in study.get("/distribution", output="flag")["masses"]]
    (bars,) = traces(page, "Probability density")
    assert (bars["type"], bars["x"], bars["y"]) == ("bar", [0, 1], [chance["value"] for chance in chances])
    (steps,) = traces(page, "Distribution function")
    assert steps["x"][1:-1] == [0, 0, 1, 1]
    assert steps["y"][1:-1] == pytest.approx([0, bars["y"][0], bars["y"][0], 1])
    assert all(0 <= end <= 1 for end in traces(page, "The response along")[0]["y"][:-1])
    page.get_by_text("The distribution as numbers").click()
    assert_shows(page.get_by_role("region", name="Point masses").locator("tr").last.inner_text()[1:], chances[1])
    expect(page.get_by_text("takes a few values")).to_be_visible()
    choose("jump")
    expect(page.get_by_text("In the other regime")).to_be_visible()
    choose("fixed")
    expect(page.get_by_text("it has no Sobol indices")).to_be_visible()


def test_a_failing_study_shows_its_cause_and_its_design(page, server):
    study = Api(server.url).create(**QUICK)
    study.tell(*({"id": run["id"], "failed": HOSTILE} for run in study.ask(22)[:20]))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    page.get_by_role("link", name=study.name).click()
    expect(page.locator(".notice.error pre")).to_have_text(HOSTILE)
    expect(page.get_by_text("8 to 22 of 22")).to_be_visible()
    assert {trace["name"]: len(trace["x"]) for trace in traces(page, "plane")} == {"pending": 2, "failed": 20}
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".badge.running")).to_be_visible()


def test_an_empty_server_shows_how_to_start_and_asks_for_a_token_once_it_needs_one(page, own_server):
    reply = page.goto(own_server.url)
    assert "unsafe" not in reply.headers["content-security-policy"]
    expect(page.get_by_text("No studies yet")).to_be_visible()
    page.goto("about:blank")
    token = emulant("token", "create", "--data", own_server.data).stdout.strip()
    study = Api(own_server.url, token).create()
    page.goto(own_server.url)
    page.get_by_label("Token").fill("emu_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("unknown or revoked")).to_be_visible()
    assert "401" in page.errors.pop()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name=study.name)).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_report_draws_the_same_from_one_file(page, server, tmp_path):
    study = Api(server.url).create([uniform(HOSTILE), uniform("x2")], ["y", {"name": "f", "size": 3}], **QUICK)
    x = np.random.default_rng(0).random((14, 2))
    study.tell_table(x, y=wave(*x.T), f=x @ [[1, 5, 0], [0, 1, 1]])
    arguments = ["report", study.name, tmp_path / "report.html", "--url", server.url, "--output", "y", "--above", 1]
    assert emulant(*arguments).returncode == 0
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    settled(page)
    assert_estimates_match(page, study)
    assert_shows(
        page.get_by_text("Probability that y").inner_text().partition(":")[2],
        study.get("/probability", output="y", above=1)["probability"],
    )
    page.get_by_role("combobox", name="Output").select_option("f")
    expect(page.locator(".xtitle", has_text="f[1]").first).to_be_visible()
    assert traces(page, "The field")[2]["y"] == study.moments("f")["mean"]
    expect(page.get_by_text("1 to 14 of 14")).to_be_visible()


def test_the_demo_prints_the_address_of_its_page_and_keeps_it_up(page):
    with subprocess.Popen(
        [*EMULANT, "demo", "1d", "--budget", "10", "--keep"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            (address,) = wait_until(lambda: re.findall(r"http\S+", demo.stdout.readline()))
            page.goto(address)
            expect(page.get_by_text("From 10 runs")).to_be_visible()
            assert "token" not in page.url
            page.goto("about:blank")
        finally:
            demo.terminate()
