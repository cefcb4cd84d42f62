import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from daemon.forms import cache
from daemon.forms.cache import prepared
from pipeline.errors import PackError
from pipeline.form import prepare
from pipeline.pack import load_pack, parse_pack
from pipeline.page import read_frame
from pipeline.scans import open_scan


@pytest.fixture
def pack(sample_exam):
    return load_pack(sample_exam)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def preparations(monkeypatch):
    done = []
    monkeypatch.setattr(cache, "Workers", lambda *_: done.append(True) or ThreadPoolExecutor(1))
    return done


def read(form, booklet):
    return [read_frame(open_scan(io.BytesIO(page)).raster(0), [form]) for page in booklet.pages]


def retitled(pack, title):
    exam = pack.exam.model_copy(update={"title": title})
    return parse_pack(pack.files | {"exam.json": exam.model_dump_json().encode()})


def test_a_pack_seen_before_is_not_prepared_again_and_reads_the_same(pack, folder, a, preparations):
    prepared(pack, folder)
    form = prepared(replace(pack, key=None), folder).for_worker().form()
    assert len(preparations) == 1
    assert read(form, a) == read(prepare(pack), a)
    assert folder.stat().st_mode & 0o777 == 0o700


def test_another_form_or_other_code_is_prepared_anew(pack, folder, monkeypatch, preparations):
    prepared(pack, folder), prepared(retitled(pack, "Other"), folder)
    monkeypatch.setattr(cache, "_code_version", lambda: "later")
    prepared(pack, folder)
    assert len(preparations) == 3


def test_a_new_library_is_other_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    before = cache._code_version.__wrapped__()
    (tmp_path / "numpy-99.dist-info").mkdir()
    assert cache._code_version.__wrapped__() != before


def test_a_faulty_key_is_refused_though_the_form_is_kept(pack, folder):
    prepared(pack, folder)
    field = next(field.id for field in pack.exam.fields if field.type == "underline")
    with pytest.raises(PackError, match="zebra"):
        prepared(parse_pack(pack.files | {"key.csv": f"field,answer,points\n{field},zebra,1".encode()}), folder)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:-99], lambda whole: bytes([whole[0] ^ 1]) + whole[1:]]
)
def test_a_damaged_file_is_replaced(pack, folder, damage, preparations):
    file = prepared(pack, folder).file
    file.write_bytes(damage(file.read_bytes()))
    prepared(pack, folder), prepared(pack, folder)
    assert len(preparations) == 2


def crash(*_):
    os._exit(9)


def test_a_blank_that_crashes_its_reader_makes_a_faulty_pack(pack, folder, monkeypatch):
    monkeypatch.setattr(cache, "_prepare_and_keep", crash)
    with pytest.raises(PackError, match="blank: the reader crashed"):
        prepared(pack, folder)


def test_a_worker_does_without_a_file_that_is_gone(pack, folder, a):
    exam = prepared(pack, folder)
    exam.file.unlink()
    assert read(exam.form(), a) == read(prepare(pack), a)


def test_a_folder_that_cannot_be_made_costs_only_time(pack, folder, caplog):
    folder.write_text("a file is in the way")
    assert len(prepared(pack, folder).form().pages) == pack.page_count
    assert "is not kept" in caplog.text


def test_a_folder_that_others_can_write_to_is_not_used(pack, folder, preparations):
    prepared(pack, folder)
    folder.chmod(0o777)
    assert prepared(pack, folder).file is None and len(preparations) == 2


def test_the_form_that_was_used_longest_ago_makes_way(pack, folder, monkeypatch, preparations):
    first, second = (prepared(each, folder).file for each in (pack, retitled(pack, "2")))
    os.utime(first, (1, 1)), os.utime(second, (2, 2))
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * first.stat().st_size)
    prepared(pack, folder)
    third = prepared(retitled(pack, "3"), folder).file
    assert set(folder.iterdir()) == {first, third}
