from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import pytest
from loopback import cached_files, closed_port, serve

from fedbenefit.core.errors import UserError
from fedbenefit.data import web
from fedbenefit.data.download import fetch

NAME = "2018/file.bin"
BODY = bytes(range(256)) * 1000


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(web.RETRY, "backoff_factor", 0)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT", web.TIMEOUT / 100)


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "a site"
    (folder / NAME).parent.mkdir(parents=True)
    (folder / NAME).write_bytes(BODY)
    return folder


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def whole(path):
    if path.read_bytes() != BODY:
        raise UserError("Wrong content.")


def get(mirror, cache, name=NAME):
    with closed_port() as origin:
        return fetch(name, origin=origin, mirror=str(mirror), cache=cache, validate=whole)


def test_a_folder_or_url_replaces_the_origin(site, tmp_path):
    with serve(site) as url:
        for number, mirror in enumerate([site, site.as_uri(), url, url + "/"]):
            cache = tmp_path / str(number)
            assert get(mirror, cache).read_bytes() == BODY
            assert cached_files(cache) == [cache / NAME]


def test_the_origin_is_asked_once_and_progress_is_shown(site, cache, capsys):
    seen = []
    with serve(site, seen=seen) as url:
        for _ in range(2):
            fetch(NAME, origin=url, mirror=None, cache=cache, validate=whole)
    assert len(seen) == 1
    out, err = capsys.readouterr()
    assert not out and "250k/250k" in err


def test_parallel_jobs_download_once(site, cache):
    seen = []
    with serve(site, seen=seen) as url, ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: get(url, cache), range(4))) == {cache / NAME}
    assert len(seen) == 1


def test_a_file_that_went_bad_in_the_cache_is_fetched_again(site, cache):
    get(site, cache).write_bytes(BODY[:10])
    assert get(site, cache).read_bytes() == BODY


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(site, cache, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    with serve(site, faults=["busy"]) as url:
        assert get(url, cache).read_bytes() == BODY
    assert waits == [7]


def test_passing_faults_are_retried(site, cache):
    with serve(site, faults=[503, "truncate", 429]) as url:
        assert get(url, cache).read_bytes() == BODY


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        (404, "no such file", 1),
        (403, "HTTP 403", 1),
        (503, "HTTP 503", 4),
        ("html", "HTML page", 1),
        ("truncate", "truncated", 4),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_nothing(site, cache, fault, message, requests):
    seen = []
    with (
        serve(site, faults=repeat(fault), seen=seen) as url,
        pytest.raises(UserError, match=message),
    ):
        get(url, cache)
    assert len(seen) == requests
    assert not cached_files(cache)


def test_an_unreachable_origin_points_to_the_ways_round_it(cache):
    with closed_port() as url, pytest.raises(UserError, match="unreachable") as error:
        fetch(NAME, origin=url, mirror=None, cache=cache, validate=whole)
    assert "--config mirror=FOLDER_OR_URL" in str(error.value)
    assert "make demo" in str(error.value)


@pytest.mark.parametrize(("fault", "message"), [("hang", "unreachable"), ("stall", "truncated")])
def test_a_silent_server_is_given_up_on(site, cache, impatient, fault, message):
    with serve(site, faults=repeat(fault)) as url, pytest.raises(UserError, match=message):
        get(url, cache)
    assert not cached_files(cache)


def test_a_server_that_takes_ten_seconds_is_waited_for(site, cache, impatient):
    with serve(site, faults=repeat(10 / 100)) as url:
        assert get(url, cache).read_bytes() == BODY


def test_an_invalid_file_names_its_source_and_is_not_cached(site, cache):
    (site / NAME).write_bytes(b"other")
    with pytest.raises(UserError, match=r"a site/2018/file\.bin was not cached\. Wrong content"):
        get(site, cache)
    assert not cached_files(cache)


def test_mistakes_in_the_mirror_are_told_apart(site, cache):
    with pytest.raises(UserError, match="does not exist"):
        get(site / "nowhere", cache)
    with pytest.raises(UserError, match=r"has no file other\.bin\. Add it"):
        get(site, cache, "other.bin")
    with pytest.raises(UserError, match=r"Did you mean mirror=.*a site"):
        get(site.parent, cache)
    for url in ["ftp://127.0.0.1/files", "http://", "http://127.0.0.1:port"]:
        with pytest.raises(UserError, match="must be a folder, or a valid"):
            get(url, cache)


def test_a_cache_that_cannot_be_written_is_named(site, cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(UserError, match="set `cache` to another folder"):
        get(site, cache)


@pytest.mark.parametrize("fault", [404, 503, "html", "truncate"])
def test_credentials_are_sent_but_never_shown(site, cache, capsys, fault):
    seen = []
    with serve(site, faults=repeat(fault), seen=seen) as url, pytest.raises(UserError) as error:
        get(url.replace("//", "//me:secret@") + "?token=secret", cache)
    assert seen[0] == (f"/{NAME}?token=secret", "Basic bWU6c2VjcmV0")
    assert "secret" not in str(error.value) + capsys.readouterr().err


def test_too_many_requests_are_waited_out_for_minutes(site, cache, monkeypatch):
    waits = []
    monkeypatch.undo()
    monkeypatch.setattr("time.sleep", waits.append)
    with serve(site, faults=repeat(429)) as url, pytest.raises(UserError, match="fewer requests"):
        get(url, cache)
    assert waits == [20, 40, 80]
