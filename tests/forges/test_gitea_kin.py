"""Answers of Forgejo and of later Giteas, in the shapes that their sources give. Neither is run."""

import pytest

from delivery.core.pulls import CheckState
from delivery.forges.api import Api
from delivery.forges.gitea.statuses import Statuses
from delivery.forges.tokens import Token
from tests.support.forges.server import Response, serving

STATUSES = "/repo/commits/abc/status"


@pytest.fixture
def answers():
    return {}


@pytest.fixture
def statuses(answers):
    def answer(request):
        return Response(200, answers[request.path]) if request.path in answers else Response(404, {})

    with serving(answer) as url:
        yield Statuses(Api(url, Token("secret", "GITEA_TOKEN"), "", {}), "/repo", f"{url}/page")


def status(number, state, description=""):
    job = {"context": "CI / test (pull_request)", "target_url": "/page/actions/runs/2/jobs/1"}
    return {"id": number, "status": state, "description": description, **job}


@pytest.mark.parametrize("words", ["Has been cancelled", "Cancelled after 1m2s", "Canceled after 0s"])
def test_a_cancelled_job_is_known_in_each_wording(answers, statuses, words):
    answers[STATUSES] = {"statuses": [status(1, "failure", words)]}
    assert [check.state for check in statuses.checks("abc")] == [CheckState.CANCELLED]


def test_of_two_workflow_files_with_one_name_the_worse_counts(answers, statuses):
    answers[STATUSES] = {"statuses": [status(2, "success"), status(1, "failure")]}
    assert [check.state for check in statuses.checks("abc")] == [CheckState.FAILED]


def test_forgejo_gives_a_log_by_the_runs_number_and_the_jobs_name(answers, statuses):
    runs = [{"id": 71, "index_in_repo": 1}, {"id": 72, "index_in_repo": 2}]
    answers |= {
        STATUSES: {"statuses": [status(1, "failure")]},
        "/repo/actions/runs": {"workflow_runs": runs},
        "/repo/actions/runs/71/jobs": [{"id": 7, "name": "test"}],
        "/repo/actions/runs/72/jobs": [{"id": 8, "name": "lint"}, {"id": 9, "name": "test"}],
        **{f"/repo/actions/jobs/{job}/logs": b"Job %d" % job for job in (7, 8, 9)},
    }
    assert statuses.log(*statuses.checks("abc")) == b"Job 9"
