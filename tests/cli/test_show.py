"""What `lanegen show` prints, and what it says where there is nothing to print."""

import re


def test_only_chooses_the_functions(lanegen):
    out = lanegen("show", "2^61 - 1", "--target", "avx2", "--only", "fp_sqr", "--level", "field").ok().out
    titles = re.findall(r"(?m)^== (\w+)", out)
    assert titles and all(title.startswith("fp_sqr") for title in titles)


def test_a_level_that_the_target_lacks_gets_a_note(lanegen):
    outcome = lanegen("show", "2^61 - 1", "--target", "rv64", "--function", "fp_add").ok()
    assert not outcome.out and "rv64 has nothing at level lanes" in outcome.err
