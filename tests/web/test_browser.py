"""A real browser against a real `piscan serve`."""

import re
import shutil
import subprocess
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from piscan.example import write_example
from support import require

HTML = "<img/src=x><b>bold"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    write_example(folder)
    return folder


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "piscan", "serve", "--port", "0", "--max-upload", "2M"]
    with subprocess.Popen([*command, "--tmp-dir", scratch], stderr=subprocess.PIPE) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline().decode())[0]
        finally:
            server.terminate()
    assert not list(scratch.iterdir())


@pytest.fixture(scope="module")
def chromium(folder):
    driver = shutil.which("chromedriver")
    require(driver, "needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


class Page:
    def __init__(self, browser):
        self.browser = browser

    def __getitem__(self, name):
        return self.browser.find_element(By.ID, name)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def submit(self):
        self.browser.execute_script("window.isOld = true")
        self["send"].click()
        is_new = "return !window.isOld && document.readyState == 'complete'"
        self.wait(lambda: self.browser.execute_script(is_new))

    def column(self, number):
        return [cell.text for cell in self.all(f"#results td:nth-child({number})")]

    def has_no_injected_markup(self):
        return not self.all("img, td b, h1 b, h2 b, dd b, #error b")


@pytest.fixture
def page(chromium, address):
    chromium.get(address)
    return Page(chromium)


def test_example_read_me_and_submit(page):
    assert not page["about"].is_displayed()
    page["read-me"].click()
    assert "Two layers" in page["about"].text
    page["example"].click()
    page.submit()
    assert page.column(1)[::3] == ["simulated_1", "let-7a"]
    known = ["non-piRNA (miRNA)", "non-piRNA (tRNA)"]
    assert page.column(3) == ["piRNA", "piRNA", "non-piRNA", *known]
    assert [text.split(" (")[0] for text in page.column(4)[:3]] == [
        "deadenylation",
        "no deadenylation",
        "NA",
    ]
    assert not page.all("#report")

    Select(page["model"]).select_by_value("paper")
    page.submit()
    assert Select(page["model"]).first_selected_option.text == "paper"
    assert not set(known) & set(page.column(3))


def test_upload_download_and_report(page, folder, cli):
    upload = shutil.copy(folder / "reads.bam", folder / "<b>mouse<img src=x>.bam")
    page["file"].send_keys(str(upload))
    page.submit()
    assert upload.name in page["results"].text
    assert "piRNA-rich" in page["results"].text
    assert page.has_no_injected_markup()

    page["calls"].click()
    expected, saved = cli("run", upload).out, folder / "calls.tsv"
    page.wait(lambda: saved.exists() and saved.stat().st_size)
    assert saved.read_text() == expected

    page.browser.get(page["report"].get_attribute("href"))
    assert page.all("h1")[0].text == upload.stem
    assert len(page.all("svg")) == 14
    assert page.has_no_injected_markup()


def test_names_stay_text_even_on_a_phone(page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page["sequences"].send_keys(f">{HTML}\n{'UGAC' * 7}")
    page.submit()
    assert page.column(1) == [HTML]
    assert page.has_no_injected_markup()
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_bad_input_keeps_what_was_typed(page):
    typed = f"\n@</textarea>{HTML}\nACGT\n+\nII"
    page["sequences"].send_keys(typed)
    page.submit()
    assert page["error"].text.startswith("pasted text: record 1")
    assert page["sequences"].get_property("value") == typed
    assert page.has_no_injected_markup()


def test_a_large_file_is_not_sent(page, folder):
    (folder / "large.fa").write_bytes(bytes(9 * 2**20))
    page["example"].click()
    page["file"].send_keys(str(folder / "large.fa"))
    page["send"].click()
    assert "limit of 2 MB" in page["error"].text
    assert "let-7a" in page["sequences"].get_property("value")
