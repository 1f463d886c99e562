"""Real browsers: Chromium through Playwright, and the stock Firefox through Selenium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from selenium import webdriver

from tests.harness import find_program


@contextmanager
def chromium():
    """A browser. Playwright owns this thread's event loop while it is open, so make any run first."""
    path = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def firefox():
    """A driver, whose `script_errors` lists those of its pages. It can reach no host but this one."""
    driver_path = shutil.which("geckodriver") or pytest.skip("geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or find_program("firefox-esr")
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.forceResolve", "127.0.0.1")
    service = webdriver.FirefoxService(driver_path, log_output=os.devnull)
    with webdriver.Firefox(options, service) as driver:
        driver.script_errors = []
        driver.script.add_javascript_error_handler(lambda entry: driver.script_errors.append(entry.text))
        yield driver


def serious_violations(tab):
    """What axe finds on a Playwright page that is serious or critical."""
    found = Axe().run(tab).response["violations"]
    return [
        (each["id"], [node["html"][:120] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
