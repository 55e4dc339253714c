"""The playground in Chromium: its start, a dragged number, and the frames of training."""

import shutil
import statistics
from time import perf_counter

from playwright.sync_api import sync_playwright

from playground.build import served

# From each new number to the first frame after the stepper has taken the new graph.
DRAG = """async () => {
  const input = document.querySelector("#leaves input"), times = [];
  for (let turn = 1; turn <= 30; turn++) {
    const started = performance.now();
    input.value = (0.9 - 0.07 * turn).toFixed(2);
    input.dispatchEvent(new Event("input"));
    await new Promise((heard) => addEventListener("message", heard, { once: true }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - started);
    await new Promise((rested) => setTimeout(rested, 30));
  }
  return times;
}"""
PLAY = """async () => {
  let frames = 0;
  document.querySelector("#boundary").onload = () => frames++;
  document.querySelector("#play").click();
  await new Promise((played) => setTimeout(played, 3000));
  document.querySelector("#play").click();
  return frames / 3;
}"""


def main():
    with served() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        started = perf_counter()
        page.goto(address)
        page.wait_for_selector("#leaves input")
        print(f"from the link to the first graph: {perf_counter() - started:.1f} s")
        page.select_option("#examples", label="The worked example")
        page.wait_for_selector("#leaves li:nth-child(18)")
        page.wait_for_timeout(500)
        times = page.evaluate(DRAG)
        print(
            f"a new number in the worked example: median {statistics.median(times):.0f} ms, "
            f"slowest of {len(times)} {max(times):.0f} ms"
        )
        for layers in "4", "8,8":
            page.goto(f"{address}#screen=train&layers={layers}")
            page.wait_for_timeout(1500)
            print(
                f"training with hidden layers {layers}: {page.evaluate(PLAY):.0f} frames a second"
            )


if __name__ == "__main__":
    main()
