import threading

import pytest

from casescope_app.jobs import Worker


@pytest.fixture
def worker(qtbot):
    worker = Worker()
    yield worker
    worker.shutdown()


def test_a_replaced_job_is_stopped_and_its_reply_never_arrives(qtbot, worker):
    started, replies = threading.Event(), []

    def endless(progress):
        while True:
            started.set()
            progress(0, 0)

    worker.submit("case", endless, replies.append)
    started.wait()
    worker.submit("case", lambda _: ("new",), replies.append)
    qtbot.waitUntil(lambda: not worker.is_busy())
    assert replies == [("new",)]


def test_an_urgent_job_goes_between_the_steps_of_a_stream(qtbot, worker):
    started, release, order = threading.Event(), threading.Event(), []

    def steps():
        started.set()
        release.wait()
        yield from (1, 2)

    worker.stream("cohort", steps(), order.append, lambda: order.append("end"))
    started.wait()
    worker.submit("case", lambda _: "urgent", order.append)
    release.set()
    qtbot.waitUntil(lambda: not worker.is_busy())
    assert order == [1, "urgent", 2, "end"]


def test_an_error_is_signalled_and_the_worker_goes_on(qtbot, worker):
    with qtbot.waitSignal(worker.failed) as failure:
        worker.submit("case", lambda _: 1 / 0, print)
    assert isinstance(failure.args[0], ZeroDivisionError)
    with qtbot.waitCallback() as done:
        worker.submit("case", lambda _: 2, done)
    done.assert_called_with(2)
