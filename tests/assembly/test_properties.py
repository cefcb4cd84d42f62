"""What holds whatever went wrong at the scanner. For a long search, add --hypothesis-profile thorough."""

from itertools import pairwise

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pipeline.assembly import Status
from pipeline.records import Kind
from tests.assembly.desk import assemble, booklets, pages_of, sheet, stacks, writers

many = settings(max_examples=max(400, settings().max_examples))


def hides_a_boundary(feeds):
    """The cases of docs/assembly.md that page numbers cannot reveal."""

    def is_shuffled(feed):
        return feed not in (sorted(feed), sorted(feed, reverse=True))

    return any(
        after[0] not in before or before[-1] not in after or (is_shuffled(before) and is_shuffled(after))
        for before, after in pairwise(feeds)
    )


@many
@given(st.one_of(stacks(), stacks(copies=True)))
def test_every_page_is_in_exactly_one_test_or_is_a_blank_back(stack):
    placed = sorted(page.position for test in assemble(stack.files, stack.exam) for page in test.pages)
    assert placed == [page.position for page in pages_of(stack.files) if page.record.kind is not Kind.BLANK]


@many
@given(stacks())
def test_no_graded_test_holds_two_peoples_pages(stack):
    assume(not hides_a_boundary(stack.feeds))
    for test in assemble(stack.files, stack.exam):
        assert test.status is Status.ERRONEOUS or writers(test) == {test.candidate}


@many
@given(stacks(copies=True))
def test_with_copy_serials_there_is_no_exception(stack):
    for test in assemble(stack.files, stack.exam):
        assert test.status is Status.ERRONEOUS or writers(test) == {test.candidate}


@given(st.sampled_from([1, 2, 4, 16]), st.integers(1, 5), st.booleans(), st.integers(1, 20))
def test_a_sound_stack_needs_no_person_however_it_is_split_or_turned(pages, people, backwards, per_file):
    row = [sheet(f"P{n}", page) for n in range(people) for page in range(1, pages + 1)][:: -1 if backwards else 1]
    tests = assemble([row[start : start + per_file] for start in range(0, len(row), per_file)], booklets(pages))
    assert sorted((test.candidate, test.status) for test in tests) == [(f"P{n}", "complete") for n in range(people)]
