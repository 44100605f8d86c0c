import numpy as np

import evotrace


def test_the_comparison_page_draws_offline_and_keeps_text_as_text(open_page, tmp_path):
    names = ["</script><b>a", "b"]
    for seed in range(4):
        x = np.random.default_rng(seed).random((40, 3))
        with evotrace.trace(tmp_path / "s.zarr", tags={"algorithm": names[seed % 2]}) as recorder:
            for batch in np.split(x, 8):
                recorder.generation(recorder.evaluated(batch, batch.sum(axis=1)))
    page = open_page(evotrace.compare(tmp_path / "s.zarr").save(tmp_path, reports=0), width=390)
    page.wait_for_selector(".chart svg path", state="attached")
    assert page.locator(".chart svg").count() == 6
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 3
    assert sorted(page.locator(".tiles dt").all_inner_texts()) == names
    assert page.evaluate("document.documentElement.scrollWidth") == 390
