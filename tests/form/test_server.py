import html
import http.client
import io
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import flask
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeddqn_tf.cli import main
from aeddqn_tf.errors import InputError
from aeddqn_tf.form.app import TABLE_BYTES, create_app
from aeddqn_tf.form.history import History

from .names import CLASSES, FLAG, LEFT, RIGHT


def connect(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)


def post(connection, **fields):
    connection.request("POST", "/", urlencode(fields), {"Content-Type": "application/x-www-form-urlencoded"})
    return connection.getresponse().read().decode()


def case_in(page):
    return html.unescape(re.search('name="case" value="(.*?)"', page)[1])


def test_twenty_people_see_only_their_own_cases_and_none_is_logged(table_run, table_model, serve):
    server = serve(table_run.export)
    assert urlsplit(server.url).hostname == "127.0.0.1"

    def person(number):
        connection, age = connect(server.url), 30.0 + number
        page = post(connection, do="begin", f0=age)
        for _ in range(10):
            page = post(connection, do="save", change=0, f0=(age := age + 0.25), case=case_in(page))
            assert json.loads(case_in(page))["parts"] == [{"age": age}]
        connection.close()
        return age, page

    with ThreadPoolExecutor(20) as people:
        for age, page in people.map(person, range(20)):
            assert f"{max(table_model.next_step([{'age': age}])[0].probabilities.values()):.1%}" in page
    assert server.stop() == "Ctrl-C stops it.\n"


def test_an_oversized_request_is_refused_before_it_is_sent_and_so_is_another_sites_name(table_run, serve):
    url = serve(table_run.export).url
    for headers, status in (({"Content-Length": TABLE_BYTES + 1}, 413), ({"Host": "example.org"}, 400)):
        (connection := connect(url)).request("POST", "/", "do=new", headers)
        assert connection.getresponse().status == status
        connection.close()


def test_a_port_that_cannot_be_had_is_named(table_run, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port in map(str, (taken.getsockname()[1], 70_000)):
            assert main(["serve", str(table_run.export), "--port", port]) == 2
            assert port in capsys.readouterr().err


def test_a_fault_is_logged_without_the_case(table_model, monkeypatch):
    logged = []
    monkeypatch.setattr("aeddqn_tf.form.app.log.error", lambda text, *values: logged.append(text % values))
    monkeypatch.setattr(table_model, "step", lambda case: int(str(case.values)))
    response = create_app(table_model, "test").test_client().post("/", data={"do": "begin", "f0": "61.25"})
    assert response.status_code == 500
    assert "ValueError" in logged[0] and "61.25" not in logged[0]


@pytest.fixture(scope="module")
def client(table_model):
    return create_app(table_model, "test").test_client()


VALUES = st.none() | st.floats() | st.integers() | st.text(max_size=5) | st.lists(st.integers(), max_size=2)
PARTS = st.lists(st.dictionaries(st.sampled_from(["age", "smoker", "marker", "none"]), VALUES), max_size=3)


@given(PARTS | VALUES, st.sampled_from(["begin", "enter", "save", "cancel", ""]), st.text(max_size=5), st.booleans())
def test_no_request_breaks_the_server(client, table_model, parts, action, text, change):
    case = json.dumps({"model": table_model.description.model, "parts": parts})
    form = {"case": case, "do": action} | {f"f{index}": text for index in range(6)}
    assert client.post("/", data=form | ({"change": "0"} if change else {})).status_code in (200, 400)


def test_a_case_from_another_model_is_refused(client):
    response = client.post("/", data={"case": json.dumps({"model": "earlier", "parts": [{}]})})
    assert response.status_code == 400
    assert "The model has been replaced" in response.text


def test_the_loopback_address_of_ipv6_is_served(table_run, serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    connection = connect(serve(table_run.export, "--host", "::1").url)
    assert "What do you already know?" in post(connection, do="new")
    connection.close()


def test_a_browser_is_told_to_store_no_page_and_to_load_nothing_from_elsewhere(client):
    for response in (client.get("/"), client.post("/")):
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


def test_a_large_upload_stays_in_memory(client):
    upload = {"image": (io.BytesIO(bytes(TABLE_BYTES - 1000)), "large.png")}
    with client.application.test_request_context(method="POST", data=upload):
        assert isinstance(flask.request.files["image"].stream, io.BytesIO)


def send(model, parts, form=None, **terms):
    """The page that follows a case, whose first part is what was known at the start."""
    case = History(model.description, parts[0], parts[1:]).to_json()
    return create_app(model, "test", **terms).test_client().post("/", data={"case": case} | (form or {})).text


def test_a_slip_or_a_far_out_value_keeps_the_first_page(client):
    for age, remark in (("old", "is not a number"), ("600", "is far outside")):
        page = client.post("/", data={"do": "begin", "f0": age}).text
        assert "What do you already know?" in page and remark in page


def test_the_terms_hold_for_every_order_and_correction(table_model, rules_model):
    assert "Order next" in send(table_model, [{"age": 50}])
    assert "Order next" not in send(table_model, [{"age": 50}], max_cost=0.5)
    correction = {"change": 3, "do": "save", "f3": "1"}
    page = send(table_model, [{"age": 50}, {"marker": None}], correction, max_cost=12)
    assert "That would bring the cost to 12.78, and the limit is 12." in page
    with pytest.raises(InputError, match="always bought"):
        create_app(rules_model, "test", max_cost=1)


def test_cancel_goes_back_to_the_case_as_it_was(table_model):
    page = send(table_model, [{"age": 50}], {"change": 0, "do": "cancel", "f0": "60"})
    assert "Order next" in page and json.loads(case_in(page))["parts"] == [{"age": 50}]


def test_the_answer_says_when_it_rests_on_nothing(table_model):
    nothing = dict.fromkeys(table_model.features)
    assert "rests on nothing" in send(table_model, [{}, nothing])
    assert "rests on nothing" not in send(table_model, [{}, nothing | {"marker": 1}])


def test_a_clear_case_is_not_called_certain_and_its_names_stay_text(rules_model):
    page = send(rules_model, [{"age": 0, "colour": "shade 1", FLAG: "no", LEFT: 2.5, RIGHT: 2.5}])
    assert "Its probability is &gt;99.9%" in page
    refusal = send(rules_model, [{LEFT: "<b>high"}])
    assert LEFT in html.unescape(refusal) and CLASSES[0] in html.unescape(page)
    assert not any(markup in page + refusal for markup in (LEFT, CLASSES[0], "<b>high"))
